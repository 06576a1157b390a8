"""Reads what steers CTest besides the registrations: colcon's ctest-args and the build's files."""

import os
import re
from collections.abc import Sequence

from gtest_explorer.conditions import Timeout
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.expressions import expression
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system.files import exists, text_of

# CTest applies these to its answer too. Each takes one value.
_SELECTING = frozenset(
    {'--tests-from-file', '--exclude-from-file'}
    | {'-R', '--tests-regex', '-E', '--exclude-regex', '-I', '--tests-information'}
    | {'-L', '--label-regex', '-LE', '--label-exclude'}
    | {
        '-FA',
        '--fixture-exclude-any',
        '-FS',
        '--fixture-exclude-setup',
        '-FC',
        '--fixture-exclude-cleanup',
    }
)
_CONFIGURATION = ('-C', '--build-config')
# These change no verdict, and neither does a number after them.
_HARMLESS = expression(
    r'-j\d*|\d+|-V+|-Q|--(parallel|verbose|extra-verbose|quiet|progress|output-on-failure|test-load'
    r'|no-compress-output|no-(label|subproject)-summary|test-output-size-(passed|failed)|debug'
    r'|force-new-ctest-process|schedule-random|stop-on-failure)'
)
# Nor do these, with their value.
_HARMLESS_WITH_VALUE = expression(
    r'-O|--(output-log|output-junit|test-output-truncation|max-width|schedule-random-seed|no-tests)'
)
_REPEAT = expression(r'until-(pass|fail):([1-9]\d{0,5})')
_TIMEOUT_LINE = expression(r'^TimeOut:[ \t]*(\d+(?:\.\d*)?)', re.MULTILINE)


@dataclass(frozen=True)
class CTestOptions:
    # The arguments that choose among the registrations.
    selecting: tuple[str, ...]
    configuration: str
    # For a registration without a TIMEOUT.
    timeout: Timeout
    # See `Rules`.
    retries: int = 0
    repeats: int = 0
    resource_file: str = ''


def read_options(
    arguments: Sequence[str], build: str, subject: str, findings: Findings
) -> CTestOptions:
    """Return the options that we honour, and report the others as a problem."""
    selecting: list[str] = []
    ignored: list[str] = []
    configuration, timeout = '', _project_timeout(build, findings)
    again, resource_file = {'pass': 0, 'fail': 0}, ''
    words = (part for word in arguments for part in _flag_and_value(word.lstrip()))
    for word in words:
        if word in _SELECTING:
            value = next(words, '')
            selecting += word, os.path.join(build, value) if word.endswith('-file') else value
        elif word in ('-U', '--union'):
            selecting.append(word)
        elif word in _CONFIGURATION:
            configuration = next(words, '')
        elif word == '--timeout' and re.fullmatch(r'\d+\.?\d*', seconds := next(words, '')):
            timeout = Timeout(float(seconds), "--timeout in colcon's ctest-args", True)
        elif word in ('--repeat', '--repeat-until-fail'):
            value = 'until-fail:' * word.endswith('fail') + next(words, '')
            if how := _REPEAT.fullmatch(value):
                again[how[1]] = int(how[2]) - 1
            else:
                ignored += word, value
        elif word == '--resource-spec-file':
            resource_file = os.path.join(build, next(words, ''))
        elif _HARMLESS_WITH_VALUE.fullmatch(word):
            next(words, '')
        elif not _HARMLESS.fullmatch(word):
            ignored.append(word)
    if selecting:
        findings.note(
            subject, f"colcon's ctest-args choose its registrations: {' '.join(selecting)}"
        )
    if ignored:
        message = f"these of colcon's ctest-args cannot be honoured: {' '.join(ignored)}"
        findings.error(subject, f'{message}; `--ctest-args -V` replaces those of its defaults')
    return CTestOptions(
        tuple(selecting), configuration, timeout, again['pass'], again['fail'], resource_file
    )


def _flag_and_value(word: str) -> list[str]:
    return word.split('=', 1) if word.startswith('--') else [word]


def _project_timeout(build: str, findings: Findings) -> Timeout:
    """Return the default that include(CTest) has written down. Without one, CTest has no limit."""
    files = f'{build}/CTestConfiguration.ini', f'{build}/DartConfiguration.tcl'
    findings.depend_on(*files)
    line = _TIMEOUT_LINE.search(text_of(files[0] if exists(files[0]) else files[1]))
    return Timeout(float(line[1]) if line else 0, "the project's DART_TESTING_TIMEOUT", True)
