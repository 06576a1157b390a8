"""Reads what steers CTest besides the registrations: colcon's ctest-args and the build's files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gtest_explorer.conditions import Timeout
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.system.files import exists, text_of

# CTest applies these to its answer too. Each takes one value.
_SELECTING = frozenset(
    {'-R', '--tests-regex', '-E', '--exclude-regex', '-I', '--tests-information'}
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
_HARMLESS = re.compile(
    r'-j\d*|\d+|-V+|-Q|--(parallel|verbose|extra-verbose|quiet|progress|output-on-failure|test-load'
    r'|no-compress-output|no-label-summary|test-output-size-(passed|failed))'
)
_TIMEOUT_LINE = re.compile(r'^TimeOut:[ \t]*(\d+(?:\.\d*)?)', re.MULTILINE)


@dataclass(frozen=True)
class CTestOptions:
    # The arguments that choose among the registrations.
    selecting: tuple[str, ...]
    configuration: str
    # For a registration without a TIMEOUT.
    timeout: Timeout


def read_options(
    arguments: Sequence[str], build: str, subject: str, findings: Findings
) -> CTestOptions:
    """Return the options that we honour, and warn of the others."""
    selecting: list[str] = []
    configuration, timeout, ignored = '', _project_timeout(build, findings), []
    words = (part for word in arguments for part in _flag_and_value(word.lstrip()))
    for word in words:
        if word in _SELECTING:
            selecting += word, next(words, '')
        elif word in _CONFIGURATION:
            configuration = next(words, '')
        elif word == '--timeout' and re.fullmatch(r'\d+\.?\d*', seconds := next(words, '')):
            timeout = Timeout(float(seconds), "--timeout in colcon's ctest-args", True)
        elif not _HARMLESS.fullmatch(word):
            ignored.append(word)
    if selecting:
        findings.note(
            subject, f"colcon's ctest-args choose its registrations: {' '.join(selecting)}"
        )
    if ignored:
        findings.warn(
            subject, f"these of colcon's ctest-args are not honoured: {' '.join(ignored)}"
        )
    return CTestOptions(tuple(selecting), configuration, timeout)


def _flag_and_value(word: str) -> list[str]:
    return word.split('=', 1) if word.startswith('--') else [word]


def _project_timeout(build: str, findings: Findings) -> Timeout:
    """Return the default that include(CTest) has written down. Without one, CTest has no limit."""
    files = f'{build}/CTestConfiguration.ini', f'{build}/DartConfiguration.tcl'
    findings.depend_on(*files)
    line = _TIMEOUT_LINE.search(text_of(files[0] if exists(files[0]) else files[1]))
    return Timeout(float(line[1]) if line else 0, "the project's DART_TESTING_TIMEOUT", True)
