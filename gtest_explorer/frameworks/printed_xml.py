"""What Catch2 and doctest share: each prints XML as it runs, between the test's own output."""

import html
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gtest_explorer.events import Event
from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.arguments import with_flags
from gtest_explorer.frameworks.basic import BasicFramework
from gtest_explorer.frameworks.case_reports import ReportingTrace
from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.frameworks.named_cases import ListedCase, own_name, with_named_cases
from gtest_explorer.frameworks.protocol import Monitor
from gtest_explorer.frameworks.whole_runs import WholeMonitor
from gtest_explorer.jobs import Ending, Job
from gtest_explorer.model import CaseList, Command, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Failure
from gtest_explorer.system.files import text_of
from gtest_explorer.system.supervisor import Captured
from gtest_explorer.text import shorten

REPORT = 'report.xml'
_ATTRIBUTE = expression(r'([\w-]+)="([^"]*)"')
_INNER_TAG = expression(r'<[^>]*>')
_MAX_MESSAGE = 16 * 1024
# A tag may arrive in pieces. Text that stays open for longer than this was no tag.
_MAX_TAG = 64 * 1024
# A shell or the loader exits with this or more when a program cannot start.
_CANNOT_RUN = 126


def attributes(tag: str) -> dict[str, str]:
    return {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(tag)}


def plain_text(xml: str) -> str:
    return html.unescape(_INNER_TAG.sub('', xml)).strip()


class XmlTrace(ReportingTrace):
    """Picks the framework's tags out of the output. All other text is the test's own."""

    # The tags around a whole report.
    roots: Sequence[str] = ()
    # The tags to follow, and those among them whose content is read as a whole.
    tags: Sequence[str] = ()
    blocks: Sequence[str] = ()

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        names = '|'.join((*self.tags, *self.blocks))
        self._tag = re.compile(rf' *<(/?(?:{names}))((?:\s+[\w-]+="[^"]*")*)\s*([/?]?)>\n?')
        self._pending = ''
        self._follows_tag = self._is_nested = False
        self._namesakes = {
            (own_name(case), os.path.basename(case.file), str(case.line)): case.name
            for case in job.cases
            if case.variant
        }
        self._shared_names = {name for name, _, _ in self._namesakes}

    def can_be_own(self, name: str, values: dict[str, str]) -> bool:
        """Return whether the framework could print that tag while a case runs."""
        raise NotImplementedError

    def begin_at(self, name: str, values: dict[str, str]) -> None:
        """Begin the case of a TestCase tag, whose place tells it from others of its name."""
        file, line = os.path.basename(values.get('filename', '')), values.get('line', '')
        if name in self._shared_names:
            name = self._namesakes.get((name, file, line), f'{name} ({file}:{line})')
        self.begin(name)

    def take_tag(self, name: str, values: dict[str, str], content: str) -> None:
        """Follow one tag. A closing tag's name starts with a slash."""
        raise NotImplementedError

    def fail_at(self, values: dict[str, str], message: str) -> None:
        line = int(values['line']) if values.get('line', '').isdecimal() else 0
        self.fail(Failure(values.get('filename', ''), line, shorten(message, _MAX_MESSAGE)))

    def fail_expression(self, values: dict[str, str], content: str) -> None:
        """Report a failed assertion, as written and with its values."""
        written, _, rest = content.partition('</Original>')
        message = f'{values.get("type", "CHECK")}({plain_text(written)})'
        details = (line.strip() for line in plain_text(rest).splitlines())
        self.fail_at(values, '\n  '.join([message, *filter(None, details)]))

    def close(self) -> list[Event]:
        # A block that never ends was mere text, and may be followed by real tags.
        while self._pending:
            before, bracket, after = self._pending.partition('<')
            self._pending = ''
            self._add_own(before + bracket)
            self._take(after)
        return super().close()

    def _take(self, text: str) -> None:
        text, position = self._pending + text, 0
        while match := self._tag.search(text, position):
            self._add_own(text[position : match.start()])
            name, content, end = match[1], '', match.end()
            if self._is_printed_by_case(name, attributes(match[2])):
                self._add_own(match[0])
                position = end
                continue
            if name in self.blocks and not match[3]:
                if (closing := text.find(f'</{name}>', end)) < 0:
                    self._pending = text[match.start() :]
                    return
                content, end = text[end:closing], closing + len(name) + 3
            self.take_tag(name, attributes(match[2]), content)
            position, self._follows_tag = end, True
        last_line = max(position, text.rfind('\n') + 1)
        # The first tag repeats all the names that were chosen.
        is_root = text.startswith(tuple(f'<{each} ' for each in self.roots), last_line)
        may_be_tag = ('<' in text[last_line:] or text[last_line:].isspace()) and (
            len(text) - last_line < _MAX_TAG or (is_root and not self.has_begun)
        )
        self._add_own(text[position : last_line if may_be_tag else None])
        self._pending = text[last_line:] if may_be_tag else ''

    def _is_printed_by_case(self, name: str, values: dict[str, str]) -> bool:
        if not self.current:
            return False
        # The case may run another test program, which prints a whole report.
        was_nested = self._is_nested
        if name.lstrip('/') in self.roots:
            self._is_nested = name in self.roots
        return was_nested or self._is_nested or not self.can_be_own(name, values)

    def _add_own(self, text: str) -> None:
        if text and self._follows_tag:
            text, self._follows_tag = text.removeprefix('\n'), False
        if text:
            self._add_text(text)


class XmlFramework(BasicFramework):
    """A subclass says how to list, how to choose cases, and which trace reads its XML."""

    trace_type: type[XmlTrace]
    all_skipped_code: int | None = None

    def listed(self, target: Target, ask: Callable[..., str]) -> list[ListedCase] | None:
        """Return the cases, or None. `ask` runs it with more arguments, and gives its output."""
        raise NotImplementedError

    def arguments(self, job: Job, debug: DebugOptions | None, folder: Path | None) -> list[str]:
        """Return what chooses the job's cases, and how they run. `folder` is for scratch files.

        Under a debugger, the XML goes to the file REPORT in there.
        """
        raise NotImplementedError

    def list_cases(
        self, target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
    ) -> CaseList:
        rules, answers = target.rules, []
        if rules.pass_expressions or rules.fail_expressions or rules.skip_expressions:
            return CaseList({'why_whole': 'a CTest rule reads its usual output'})

        def ask(*arguments: str) -> str:
            answers.append(run(replace(plain, args=with_flags(plain.args, arguments))))
            return answers[-1].output

        if cases := self.listed(target, ask):
            return CaseList({'cases': cases})
        last = answers[-1]
        if last.code is None or not 0 <= last.code < _CANNOT_RUN:
            return CaseList(None, last.ending, last.output)
        return CaseList({'why_whole': 'it gave no list of cases'}, is_lasting=last.code == 0)

    def with_cases(self, target: Target, content: Any) -> Target:
        return with_named_cases(target, content)

    def monitor(self, job: Job, folder: Path) -> Monitor:
        if job.target.binary.why_whole:
            return _AsRegistered(job, folder)
        return _XmlMonitor(self, job, folder)

    def debug_command(
        self, job: Job, plain: Command, options: DebugOptions, folder: Path | None
    ) -> Command:
        if job.target.binary.why_whole:
            return _as_registered(job, plain)
        arguments = self.arguments(job, options, folder)
        return replace(plain, args=with_flags(plain.args, arguments))


def _as_registered(job: Job, plain: Command) -> Command:
    arguments = job.registration.arguments if job.registration else None
    return plain if arguments is None else replace(plain, args=arguments)


class _AsRegistered(WholeMonitor):
    def command(self, plain: Command) -> Command:
        return super().command(_as_registered(self._job, plain))


class _XmlMonitor:
    def __init__(self, framework: XmlFramework, job: Job, folder: Path) -> None:
        self._framework = framework
        self._job = job
        self._report = folder / REPORT
        self.trace = framework.trace_type(job)

    def command(self, plain: Command) -> Command:
        arguments = self._framework.arguments(self._job, None, self._report.parent)
        return replace(plain, args=with_flags(plain.args, arguments))

    def finish(self, ending: Ending) -> Evidence:
        # Under a debugger we do not see the output, so the XML goes to a file.
        if not self.trace.has_begun and (report := text_of(str(self._report))):
            self.trace.feed(report)
            self.trace.close()
        return self.trace.evidence(self._job, ending, self._framework.all_skipped_code)
