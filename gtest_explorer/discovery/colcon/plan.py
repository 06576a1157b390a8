"""Asks colcon for its packages, and for the way in which it would test each."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.expressions import expression
from gtest_explorer.inputs.environments import SETUP_SECONDS
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.inputs.variables import steady
from gtest_explorer.options import Selection
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import text_of
from gtest_explorer.system.supervisor import Supervisor

_SCRIPT = str(Path(__file__).with_name('describe_test.py'))
# The parts of colcon that read the user's files. Its other warnings are about its own work.
_READERS = expression('defaults|metadata|mixin')
_USABLE_NAME = expression(r'[^/:\x00-\x1f\ud800-\udfff]+')


class Planned(NamedTuple):
    package: Package
    is_selected: bool


class Colcon(NamedTuple):
    settings: Settings
    env: Mapping[str, str]
    supervisor: Supervisor
    memo: Memo

    def packages(
        self, selection: Selection, subject: str, findings: Findings
    ) -> dict[str, Planned] | None:
        """Return them by real folder, or None if colcon fails. Only selected ones get commands."""
        request = {
            'words': ['--base-paths', *self.settings.source_roots, *self._words()],
            'select': sorted(selection.packages_select),
            'skip': sorted(selection.packages_skip),
        }
        key, ask = ('colcon', request, subject), partial(self._ask, request, subject)
        return findings.recall(self.memo, key, ask, self.env, walks_workspace=True)[0]

    def _words(self) -> list[str]:
        settings = self.settings
        layout = text_of(f'{settings.install_base}/.colcon_install_layout').strip()
        return [
            *('--build-base', settings.build_base, '--install-base', settings.install_base),
            *['--merge-install'] * (layout == 'merged'),
            *settings.colcon_arguments,
        ]

    def _ask(
        self, request: dict[str, Any], subject: str, findings: Findings
    ) -> dict[str, Planned] | None:
        with self.supervisor.scratch() as folder:
            question, answer = folder / 'request.json', folder / 'answer.json'
            question.write_text(json.dumps({**request, 'scratch': str(folder)}))
            argv = [_colcons_python(self.env), _SCRIPT, str(question), str(answer)]
            done = self.supervisor.capture(
                argv, self.settings.root, steady(self.env), SETUP_SECONDS
            )
            if done.code != 0 or not answer.exists():
                said = done.output.rpartition('Traceback (most recent call last)')[2]
                said = '\n'.join(line for line in said.splitlines() if line[:2] not in ('  ', ':'))
                findings.error(subject, f'asked how it would test, colcon {done.ending}', said)
                return None
            described = json.loads(answer.read_text())
        for is_error, source, text in described['complaints']:
            message = f'colcon says: {" ".join(text.partition("Traceback (")[0].split())}'
            if is_error or _READERS.search(source):
                (findings.error if is_error else findings.warn)(subject, message)
        planned = {}
        for each in described['packages']:
            if _USABLE_NAME.fullmatch(str(each['name'])):
                package = self._package(each, str(folder))
                planned[os.path.realpath(package.source)] = Planned(package, each['is_selected'])
            else:
                message = f'colcon.pkg or a .meta file gives {each["source"]} the unusable name '
                findings.error(subject, message + ascii(each['name']))
        return planned

    def _package(self, described: dict[str, Any], scratch: str) -> Package:
        name, until_pass, until_fail = map(described.get, ('name', 'until_pass', 'until_fail'))
        repeat = [f'--repeat=until-pass:{until_pass + 1}'] if until_pass else []
        repeat += [f'--repeat=until-fail:{until_fail + 1}'] if until_fail else []
        package = Package(
            str(name),
            described['source'],
            os.path.join(self.settings.build_base, str(name)),
            described['type'].startswith('ros.'),
            described['type'].removeprefix('ros.'),
            (*map(str, described['ctest_arguments']), *repeat),
            tuple(map(str, described['cmake_arguments'])),
            tuple(described['needs']),
            why_untestable=described.get('fault', ''),
        )
        if 'command' in described:
            # We take the place of the reports and the cache that colcon puts in the build folder.
            within = re.escape(scratch)
            ours = re.compile(rf'(-o )?("[^"]*{within}[^"]*"|\S*{within}\S*) ?')
            variables = ((n, ours.sub('', value)) for n, value in described['variables'].items())
            return replace(
                package,
                test_command=tuple(described['command']),
                test_variables=tuple(each for each in variables if each[1]),
            )
        if not described['can_be_tested']:
            return replace(package, why_untestable='colcon has no extension for its build type')
        if package.uses_cmake or package.uses_python:
            return package
        command = (
            *('colcon', '--log-base', os.devnull, 'test', '--return-code-on-test-failure'),
            *('--base-paths', *self.settings.source_roots, '--packages-select', package.name),
            *('--event-handlers', 'console_direct+', *self._words()),
        )
        return replace(package, test_command=command)


def _colcons_python(env: Mapping[str, str]) -> str:
    """Return the interpreter that runs colcon, which need not be ours."""
    colcon = shutil.which('colcon', path=env.get('PATH'))
    # For a path with a space, pip writes a shell script that names the interpreter in quotes.
    named = re.match(r'#! ?(?:/bin/sh\n.*?")?(/.*/python[\d.]*)["\s]', text_of(colcon or ''))
    return named[1] if named else sys.executable
