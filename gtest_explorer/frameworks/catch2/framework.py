"""Catch2, versions 2 and 3."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.catch2.trace import Catch2Trace
from gtest_explorer.frameworks.named_cases import ListedCase, chosen_names
from gtest_explorer.frameworks.printed_xml import REPORT, XmlFramework, plain_text
from gtest_explorer.frameworks.protocol import Registered
from gtest_explorer.jobs import Job
from gtest_explorer.model import Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace

_REPORT_FLAG = expression(r'(?:-r|--reporter|-o|--out)([= :].*)?', re.DOTALL)
_LISTED_BY_3 = expression(r'<Name>(.*?)</Name>.*?<File>(.*?)</File>\s*<Line>(\d+)', re.DOTALL)
# Version 2 puts quotes around a name that starts with a hash.
_LISTED_BY_2 = expression(r'^(?:"(#.*)"|(.*))\t@(.*):(\d+)$', re.MULTILINE)
_MAX_ARGUMENT_BYTES = 16 * 1024
_SPECIAL = expression(r'[\\,\[\]"]|^[~-]')


class Catch2(XmlFramework):
    name = 'catch2'
    own_functions = r'^([\w:]+ )?Catch::'
    program_signatures: Sequence[bytes] = (b'Catch::Session can ever be used',)
    library_signatures = program_signatures
    trace_type = Catch2Trace
    all_skipped_code = 4

    def without_report(self, arguments: Sequence[str]) -> tuple[str, ...]:
        kept, words = [], iter(arguments)
        for word in words:
            if not (flag := _REPORT_FLAG.fullmatch(word)):
                kept.append(word)
            elif not flag[1]:
                next(words, '')
        return tuple(filter(None, kept))

    def read_registration(self, given: Registered) -> Registered:
        """catch_discover_tests names a test after the case that its first argument chooses."""
        registration = replace(given.registration, arguments=given.arguments)
        shared = self.without_report(given.arguments)
        first = shared[0] if shared else ''
        name = re.sub(r'\\(.)', r'\1', first).strip()
        is_a_name = not re.search(r'^[~-]|(?<!\\)[\[,]', first)
        if name and is_a_name and name in registration.name:
            registration, shared = replace(registration, filter=name, is_one_case=True), shared[1:]
        return replace(given, registration=registration, arguments=shared)

    def listed(self, target: Target, ask: Callable[..., str]) -> list[ListedCase] | None:
        def cases(*choice: str) -> list[ListedCase]:
            output = ask(*choice, '--list-tests', '--reporter', 'xml')
            if '<MatchingTests' in output:
                found = _LISTED_BY_3.findall(output)
                return [ListedCase(plain_text(n), plain_text(f), int(at)) for n, f, at in found]
            if 'test case' not in output:
                return []
            found = _LISTED_BY_2.findall(
                ask(*choice, '--list-test-names-only', '--verbosity', 'high')
            )
            return [ListedCase((a or b).strip(), file, int(line)) for a, b, file, line in found]

        usual = cases()
        hidden = cases('[.]') if target.filters else []
        return [*usual, *(each._replace(is_hidden=True) for each in hidden)]

    def arguments(self, job: Job, debug: DebugOptions | None, folder: Path | None) -> list[str]:
        choices = job.prefixes or [(name, True) for name in chosen_names(job) or ()]
        # A wildcard would also choose the hidden cases.
        filters = [
            f'"{_escaped(text)}"' if is_whole else f'"{_escaped(text)}*" ~[.]'
            for text, is_whole in choices
        ]
        arguments = [word for each in filters for word in (',', each)][1:]
        if folder and sum(map(len, filters)) > _MAX_ARGUMENT_BYTES:
            (folder / 'names').write_text('\n'.join(filters), 'utf-8')
            arguments = ['--input-file', str(folder / 'names')]
        if folder:
            arguments += ['--reporter', 'xml', *(['--out', str(folder / REPORT)] if debug else [])]
        if debug and debug.break_on_failure:
            arguments.append('--break')
        if seed := job.policy.shuffle_seed:
            arguments += ['--order', 'rand', '--rng-seed', str(seed)]
        return arguments


def _escaped(name: str) -> str:
    return _SPECIAL.sub(r'\\\g<0>', name)
