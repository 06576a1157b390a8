"""doctest, the C++ framework."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.doctest.trace import DoctestTrace
from gtest_explorer.frameworks.named_cases import ListedCase, chosen_names
from gtest_explorer.frameworks.printed_xml import REPORT, XmlFramework, attributes
from gtest_explorer.frameworks.protocol import Registered
from gtest_explorer.jobs import Job
from gtest_explorer.model import Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace

_REPORT_FLAG = expression(r'-{1,2}(dt-)?(reporters|r|out|o)=')
_CHOICE = '--test-case='
_LISTED = expression(r'<TestCase((?:\s+[\w-]+="[^"]*")*)')
# Linux refuses a longer argument. Without a choice, the other cases run too, and are ignored.
_MAX_CHOICE_BYTES = 120_000


class Doctest(XmlFramework):
    name = 'doctest'
    own_functions = r'^([\w:]+ )?doctest::'
    program_signatures: Sequence[bytes] = (b'doctest version is',)
    library_signatures = program_signatures
    trace_type = DoctestTrace

    def without_report(self, arguments: Sequence[str]) -> tuple[str, ...]:
        return tuple(each for each in arguments if each and not _REPORT_FLAG.match(each))

    def read_registration(self, given: Registered) -> Registered:
        """doctest_discover_tests names a test after the case that its first argument chooses."""
        registration = replace(given.registration, arguments=given.arguments)
        shared = self.without_report(given.arguments)
        if shared and shared[0].startswith(_CHOICE):
            name = shared[0].removeprefix(_CHOICE).replace('\\,', ',')
            if name and name in registration.name:
                registration = replace(registration, filter=name, is_one_case=True)
                shared = shared[1:]
        return replace(given, registration=registration, arguments=shared)

    def listed(self, target: Target, ask: Callable[..., str]) -> list[ListedCase] | None:
        output = ask('--dt-list-test-cases', '--dt-reporters=xml', '--dt-no-skip')
        return [
            ListedCase(
                each['name'],
                each.get('filename', ''),
                int(each.get('line', 0)),
                disabled=each.get('skipped') == 'true',
            )
            for each in map(attributes, _LISTED.findall(output))
            # A main() that ignores our arguments has run its cases instead.
            if 'name' in each and '<OverallResultsAsserts' not in output
        ]

    def arguments(self, job: Job, debug: DebugOptions | None, folder: Path | None) -> list[str]:
        arguments = []
        # doctest cannot escape a wildcard, and some versions no backslash.
        choices = job.prefixes or [(name, True) for name in chosen_names(job) or ()]
        names = (re.sub(r'[\\,*]', '?', text) + '*' * (not whole) for text, whole in choices)
        if (choice := ','.join(names)) and len(choice.encode()) < _MAX_CHOICE_BYTES:
            arguments += [f'--dt-test-case={choice}', '--dt-case-sensitive']
        if folder:
            arguments += [
                '--dt-reporters=xml',
                *([f'--dt-out={folder / REPORT}'] if debug else []),
            ]
        if not (debug and debug.break_on_failure):
            arguments.append('--dt-no-breaks')
        if job.policy.run_disabled:
            arguments.append('--dt-no-skip')
        if seed := job.policy.shuffle_seed:
            arguments += ['--dt-order-by=rand', f'--dt-rand-seed={seed}']
        return arguments
