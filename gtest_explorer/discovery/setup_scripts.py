"""Chooses the setup scripts of each package, and reports those that fail."""

import os

from gtest_explorer.conditions import Environment
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.inputs.environments import SETUP_SECONDS, Environments
from gtest_explorer.packages import Package
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists


class SetupScripts:
    """One workspace's setup scripts. A script that fails is a problem, and is left out."""

    def __init__(
        self, settings: Settings, environments: Environments, prefix: str, findings: Findings
    ) -> None:
        self._settings = settings
        self._environments = environments
        self._prefix = prefix
        self._of_packages: dict[Package, tuple[Environment, Findings]] = {}
        # What all packages start from.
        self.base = self._sourced(
            settings.setup_scripts, prefix, findings, settings.discovery_timeout
        )
        for script in self.base.scripts:
            findings.note(script, 'sourced')

    def environment_of(self, package: Package, findings: Findings) -> Environment:
        if package not in self._of_packages:
            own = Findings()
            self._of_packages[package] = self._environment_of(package, own), own
        environment, found = self._of_packages[package]
        findings.extend(found)
        return environment

    def _environment_of(self, package: Package, findings: Findings) -> Environment:
        settings, subject, scripts = self._settings, self._prefix, []
        with findings.looking_at(subject):
            if settings.source_workspace is None and (scripts := self._colcons(package, findings)):
                subject += package.name
                findings.note(subject, 'sources itself and its dependencies, as under colcon')
            elif settings.source_workspace is not False:
                findings.depend_on(script := f'{settings.install_base}/setup.bash')
                if exists(script):
                    scripts.append(script)
                    findings.note(script, 'sourced')
        limit = settings.discovery_timeout and max(settings.discovery_timeout, SETUP_SECONDS)
        return self._sourced((*self.base.scripts, *scripts), subject, findings, limit)

    def _colcons(self, package: Package, findings: Findings) -> list[str]:
        """Return what `colcon test` sources: the package's dependencies, and then itself."""
        name, install = os.path.basename(package.build), self._settings.install_base
        # colcon wrote the first for the build, and works out the same dependencies for the tests.
        choices = (
            [f'{package.build}/colcon_command_prefix_{task}.sh' for task in ('build', 'setup_py')],
            [f'{prefix}/share/{name}/package.sh' for prefix in (f'{install}/{name}', install)],
        )
        findings.depend_on(*choices[0], *choices[1])
        dependencies, own = ([*filter(exists, each)][:1] for each in choices)
        return dependencies and dependencies + own

    def _sourced(
        self, scripts: tuple[str, ...], subject: str, findings: Findings, limit: float
    ) -> Environment:
        root = self._settings.root
        while failure := (sourced := self._environments.sourced(root, scripts, limit)).failure:
            findings.inputs.add(sourced.inputs)
            script = sourced.failed_script
            scripts = tuple(each for each in scripts if each != script)
            findings.error(subject, f'the setup script {script} {failure.ending}', failure.output)
        findings.inputs.add(sourced.inputs)
        return Environment(root, scripts, sourced=sourced.env)
