"""Follows the XML that Catch2 prints."""

from gtest_explorer.frameworks.printed_xml import XmlTrace, plain_text
from gtest_explorer.jobs import Job
from gtest_explorer.results import Status

_ROOTS = ('Catch', 'Catch2TestRun')
_FAULTS = ('Exception', 'Failure', 'FatalErrorCondition')


class Catch2Trace(XmlTrace):
    roots = _ROOTS
    tags = (
        *(r'\?xml', *_ROOTS, 'Group', 'Randomness', 'TestCase', 'Section'),
        *('OverallResult', 'OverallResults', 'OverallResultsCases'),
    )
    blocks = ('Expression', *_FAULTS, 'Skip', 'Info', 'Warning', 'StdOut', 'StdErr')

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._status: Status | None = None
        self._reason = ''
        self._has_crashed = False

    def can_be_own(self, name: str, values: dict[str, str]) -> bool:
        if name in ('Expression', 'Section', 'Skip', *_FAULTS):
            return 'line' in values
        if name == '/TestCase':
            return bool(self._status)
        return name != 'TestCase' and (name != 'OverallResult' or 'success' in values)

    def take_tag(self, name: str, values: dict[str, str], content: str) -> None:
        # After a signal, Catch2 closes its XML as if the case and the run had ended.
        self._has_crashed |= name == 'FatalErrorCondition' or '<FatalErrorCondition' in content
        if name in _ROOTS:
            self.has_begun = True
        elif name == 'TestCase' and self.has_begun:
            self.begin_at(values.get('name', '').strip(), values)
            self._status, self._reason = None, ''
        elif name == 'Expression' and values.get('success') == 'false':
            self.fail_expression(values, content)
        elif name in _FAULTS:
            self.fail_at(values, plain_text(content))
        elif name == 'Skip':
            self._reason = plain_text(content)
        elif name in ('Info', 'Warning', 'StdOut', 'StdErr'):
            self._add_text(f'{plain_text(content)}\n')
        elif name == 'OverallResult':
            good = Status.PASSED if values.get('skips', '0') == '0' else Status.SKIPPED
            self._status = good if values.get('success') == 'true' else Status.FAILED
        elif name == '/TestCase' and self._status and not self._has_crashed:
            self.end(self._status, self._reason)
        elif name[1:] in _ROOTS:
            self.has_finished = not self._has_crashed
