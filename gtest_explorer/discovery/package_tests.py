"""Reads which tests one package has: from CTest, or else from what colcon would run."""

import os
from collections.abc import Collection, Mapping

from gtest_explorer.discovery.candidates import Classified
from gtest_explorer.discovery.classifier import Classifier
from gtest_explorer.discovery.ctest import CTest, CTestEntry
from gtest_explorer.discovery.ctest_options import read_options
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.packages import read_cmake_cache
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.text import plural


@dataclass(frozen=True)
class PackageTests:
    package: Package
    # The package's id.
    subject: str
    kinds: Collection[str]
    env: Mapping[str, str]
    settings: Settings
    findings: Findings

    def read(self, supervisor: Supervisor, *, may_matter: bool) -> Classified:
        """A package that `may_matter` can have tests of a chosen kind, and so must be built."""
        classifier = Classifier(self.package, self.subject, self.kinds, self.env, self.findings)
        with self.findings.looking_at(self.subject):
            self._fill(classifier, CTest(self.settings, self.env, supervisor), may_matter)
        return classifier.found

    def _fill(self, classifier: Classifier, ctest: CTest, may_matter: bool) -> None:
        build, subject, findings = self.package.build, self.subject, self.findings
        cmake = read_cmake_cache(build)
        if exists(f'{build}/CTestTestfile.cmake'):
            registrations = self._registrations(ctest, cmake)
            findings.note(subject, f'{plural(len(registrations), "registration")} in {build}')
            for registration in registrations:
                classifier.add(registration)
        elif cmake.get('BUILD_TESTING', 'ON').upper() in ('OFF', '0', 'FALSE', 'NO', 'N'):
            classifier.found.has_testing_off = True
            findings.note(subject, 'no tests: it was built with BUILD_TESTING off')
        elif cmake and os.path.exists(f'{build}/cmake_install.cmake'):
            findings.note(subject, 'no tests: its top CMakeLists.txt does not enable testing')
        elif self.package.uses_cmake:
            findings.unbuilt(subject, f'not built: no finished build is in {build}')
        elif exists(build) or not may_matter:
            classifier.add_package_tests(self.settings.root)
        else:
            findings.unbuilt(subject, f'not built: there is no {build}')

    def _registrations(self, ctest: CTest, cmake: dict[str, str]) -> list[CTestEntry]:
        build, subject, findings = self.package.build, self.subject, self.findings
        options = read_options(self.package.ctest_arguments, build, subject, findings)
        chosen = self.settings.build_configuration or options.configuration
        available = [*filter(None, cmake.get('CMAKE_CONFIGURATION_TYPES', '').split(';'))]
        if not available:
            chosen = chosen or cmake.get('CMAKE_BUILD_TYPE') or 'Release'
        elif not chosen:
            # A multi-config build: take the configuration with the most tests built.
            def count(configuration: str) -> int:
                tried = replace(options, configuration=configuration)
                found = ctest.registrations(build, tried, subject, Findings())
                return _count_built(found, configuration)

            chosen = max(available, key=count)
            findings.note(
                subject, f'uses the configuration {chosen}; build_configuration sets another'
            )
        options = replace(options, configuration=chosen)
        registrations = ctest.registrations(build, options, subject, findings)
        for other in available:
            if other.lower() != chosen.lower() and _count_built(registrations, other, build):
                findings.error(
                    subject,
                    f'some tests are registered for {other}, not {chosen}: '
                    'gtest_discover_tests needs DISCOVERY_MODE PRE_TEST in a multi-config build',
                )
        return registrations


def _count_built(registrations: list[CTestEntry], configuration: str, build: str = '') -> int:
    """Count the programs that exist in a folder named after that configuration."""
    programs = {word for each in registrations for word in each.command if word.startswith(build)}
    return sum(
        f'/{configuration}/' in word[len(build) :] and os.path.isfile(word) for word in programs
    )
