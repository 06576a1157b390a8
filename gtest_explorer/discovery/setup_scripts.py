"""Sources a workspace's setup scripts, and reports those that fail."""

import os

from gtest_explorer.conditions import Environment
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.packages import Package
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.environments import SETUP_SECONDS, Environments
from gtest_explorer.system.files import exists


def workspace_environment(
    settings: Settings, environments: Environments, subject: str, findings: Findings
) -> Environment:
    """Return the environment of the scripts that work. One that fails is left out."""
    scripts = list(settings.setup_scripts)
    workspace_script = os.path.join(settings.install_base, 'setup.bash')
    findings.depend_on(*scripts, workspace_script)
    with findings.looking_at(subject):
        if settings.source_workspace and exists(workspace_script):
            scripts.append(workspace_script)
    while True:
        limit = settings.discovery_timeout
        if limit and scripts == [workspace_script]:
            limit = max(limit, SETUP_SECONDS)
        sourced = environments.source(settings.root, tuple(scripts), limit)
        if not (failure := sourced.failure):
            break
        scripts.remove(script := sourced.failed_script)
        findings.error(subject, f'the setup script {script} {failure.ending}', failure.output)
    for script in scripts:
        findings.note(script, 'sourced')
    return Environment(settings.root, tuple(scripts))


def package_scripts(settings: Settings, package: Package) -> tuple[str, ...] | None:
    """Return what `colcon test` sources for a package: its dependencies, and then itself."""
    # colcon wrote this for the build, and works out the same dependencies for the tests.
    dependencies = f'{package.build}/colcon_command_prefix_build.sh'
    if not (settings.source_workspace and os.path.isfile(dependencies)):
        return None
    name = os.path.basename(package.build)
    isolated_or_merged = (
        f'{settings.install_base}{each}/share/{name}/package.sh' for each in (f'/{name}', '')
    )
    return (
        *settings.setup_scripts,
        dependencies,
        *[*filter(os.path.isfile, isolated_or_merged)][:1],
    )
