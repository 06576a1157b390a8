"""Reads the JUnit XML that a test leaves for ament."""

from pathlib import Path

from gtest_explorer.plain_data import dataclass
from gtest_explorer.results import Status
from gtest_explorer.text import shorten

_MAX_BYTES = 256 * 1024 * 1024
_MAX_MESSAGE = 16 * 1024


@dataclass(frozen=True)
class InnerResult:
    """One `testcase` of the file."""

    name: str
    status: Status
    message: str = ''


def read_results(path: Path) -> list[InnerResult]:
    """Return the file's results. Raise OSError or ValueError if it cannot be read."""
    from lxml import etree  # A discovery from the cache never needs it.

    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f'it is larger than the limit of {_MAX_BYTES >> 20} MiB')
    # Linters copy source text into it unescaped, and ament tidies such a file too.
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(str(error)) from None
    if root is None:
        raise ValueError('it is not XML')
    suites = list(root.iter('testsuites', 'testsuite'))
    counts = [s.get(n) for s in suites for n in ('failures', 'errors') if n in s.attrib]
    counts_failure = any(each != '0' for each in counts)
    results = []
    for case in root.iter('testcase'):
        faults = [*case.findall('failure'), *case.findall('error')]
        skips = case.findall('skipped')
        # ament and colcon go by the counts, which leave out a failure that the test allows.
        if counts and not counts_failure:
            faults, skips = [], skips or faults
        texts = (text for each in faults or skips for text in (each.get('message'), each.text))
        message = shorten('\n'.join(filter(None, texts)).strip(), _MAX_MESSAGE)
        status = Status.FAILED if faults else Status.SKIPPED if skips else Status.PASSED
        results.append(InnerResult(case.get('name', ''), status, message))
    if counts_failure and not any(each.status is Status.FAILED for each in results):
        results.append(InnerResult('', Status.FAILED, 'its result file counts a failure'))
    return results
