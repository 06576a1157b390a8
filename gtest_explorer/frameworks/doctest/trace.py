"""Follows the XML that doctest prints."""

from gtest_explorer.frameworks.printed_xml import XmlTrace, plain_text
from gtest_explorer.jobs import Job
from gtest_explorer.results import Status


class DoctestTrace(XmlTrace):
    roots = ('doctest',)
    tags = (
        *(r'\?xml', 'doctest', 'Options', 'TestSuite', 'TestCase', 'SubCase'),
        *('OverallResultsAsserts', 'OverallResultsTestCases'),
    )
    blocks = ('Expression', 'Exception', 'Message')

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._has_crashed = False

    def can_be_own(self, name: str, values: dict[str, str]) -> bool:
        if name in ('Expression', 'Message', 'SubCase'):
            return 'line' in values
        needed = {'Exception': 'crash', 'OverallResultsAsserts': 'successes'}.get(name)
        return needed in values or name == '/SubCase' or self._has_crashed

    def take_tag(self, name: str, values: dict[str, str], content: str) -> None:
        is_warning = values.get('type', '').startswith('WARN')
        if name == 'doctest':
            self.has_begun = True
        elif name == 'TestCase' and self.has_begun and values.get('skipped') != 'true':
            self.begin_at(values.get('name', ''), values)
        elif name == 'Expression' and values.get('success') == 'false' and not is_warning:
            self.fail_expression(values, content)
        elif name == 'Message' and is_warning:
            self._add_text(f'{plain_text(content)}\n')
        elif name in ('Message', 'Exception'):
            # After a signal, doctest closes its XML as if the case and the run had ended.
            self._has_crashed |= values.get('crash') == 'true'
            self.fail_at(values, plain_text(content))
        elif name == 'OverallResultsAsserts' and self.current and not self._has_crashed:
            # Old versions give no verdict of their own.
            by_assertions = str(not self.reports[self.current.name].failures).lower()
            has_passed = values.get('test_case_success', by_assertions) == 'true'
            self.end(Status.PASSED if has_passed else Status.FAILED)
        elif name == '/doctest':
            self.has_finished = not self._has_crashed
