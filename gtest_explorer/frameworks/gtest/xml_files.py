"""Reads the XML that Google Test writes: lists of cases, and reports."""

import itertools
import os
from collections.abc import Iterator
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.evidence import CaseReport
from gtest_explorer.frameworks.gtest.numbers import WHOLE_NUMBER, seconds, whole_number
from gtest_explorer.plain_data import dataclass
from gtest_explorer.results import MAX_FAILURES, Failure, Status
from gtest_explorer.text import shorten

MAX_XML_BYTES = 1024 * 1024 * 1024
_CHUNK = 256 * 1024
_MAX_PROPERTIES = 100
_MAX_MESSAGE = 16 * 1024
_LOCATION = expression(rf'(?:unknown file|(.+?)(?::({WHOLE_NUMBER}))?)(?:\n|\Z)')
# A case that never started is stamped with the epoch, in local time.
_EPOCH = expression(r'1\D{0,3}9(?:70-01-01|69-12-31)T\d\d:\d\d:00(?:\.000)?Z?')
# A line as Google Test writes it, from 1.12 on, for a case that passed with nothing to tell.
_PLAIN_PASS = expression(
    r'\n    <testcase name="([\w/]+)" (?:\w+_param="[^"]*" )*file="[^"]*" line="\d+" status="run" '
    r'result="completed" time="(\d+\.?\d*)" timestamp="2[^"]*" classname="([\w/]+)" />'
)
# The full names of some plain passes, and the seconds of each.
_Passes = tuple[list[str], list[str]]


class BadXml(Exception):
    """The file is missing, too large or malformed."""


class _Element:
    """A test case, or one of its failures, skips and properties."""

    __slots__ = ('children', 'get', 'tag', 'text')

    def __init__(self, tag: str, attributes: dict[str, str]) -> None:
        self.tag = tag
        self.get = attributes.get
        self.text = ''
        self.children: list[_Element] = []

    def findall(self, tag: str) -> list['_Element']:
        return [each for each in self.children if each.tag == tag]


class ListedCase(NamedTuple):
    suite: str
    name: str
    file: str
    line: int


@dataclass(slots=True)
class ReportedCase(CaseReport):
    """Its status is None if it never started. A plain pass may lack its suite and name."""

    suite: str = ''
    name: str = ''
    skip_line: int = 0


@dataclass(frozen=True)
class Report:
    cases: dict[str, ReportedCase]
    # Failures of set-ups and tear-downs, which only newer versions report.
    other_failures: tuple[Failure, ...]
    # Before 1.12, a suite's failing set-up may leave the exit code at 0.
    is_old: bool

    @property
    def has_failed_case(self) -> bool:
        return any(map(attrgetter('failures'), self.cases.values()))

    def suite_and_name(self, full_name: str) -> tuple[str, str]:
        told = self.cases[full_name]
        return (told.suite, told.name) if told.name else full_name.partition('.')[::2]


def read_case_list(path: Path, printed: str) -> list[ListedCase]:
    """Read the cases from the XML. The `printed` listing only restores lost accents."""
    # Before 1.12, the XML drops every byte that is not ASCII.
    lines = (line.partition('  # ')[0].strip() for line in printed.splitlines())
    words = [] if printed.isascii() else [w.removesuffix('.') for w in lines if not w.isascii()]
    cases = [
        ListedCase(suite, element.get('name', ''), element.get('file', ''), _line(element))
        for suite, element in _test_cases(path, in_bulk=False)
        if isinstance(element, _Element)
    ]
    if words and all(case.suite.isascii() and case.name.isascii() for case in cases):
        plain = set(printed.split())
        full = {
            ascii_only(w): w for w in words if not {ascii_only(w), f'{ascii_only(w)}.'} & plain
        }
        return [
            case._replace(
                suite=full.get(case.suite, case.suite), name=full.get(case.name, case.name)
            )
            for case in cases
        ]
    return cases


def read_report(*paths: Path) -> Report:
    """Read one report, or join those of several processes."""
    cases: dict[str, ReportedCase] = {}
    other_failures: list[Failure] = []
    is_old = False
    failed: dict[str, ReportedCase] = {}
    for suite, element in itertools.chain(*map(_test_cases, paths)):
        if isinstance(element, tuple):
            cases.update(zip(element[0], map(_plain_pass, element[1]), strict=True))
            continue
        if element.get('status') == 'notrun':
            continue
        case = _reported_case(suite, element)
        if not case.name:
            other_failures += case.failures
            continue
        is_old = element.get('file') is None
        cases[name := f'{suite}.{case.name}'] = case
        if case.failures:
            failed.setdefault(name, case)
    # RegisterTest allows one name twice, and so do two processes: a failure must stand.
    cases |= failed
    return Report(cases, tuple(other_failures), is_old)


def ascii_only(name: str) -> str:
    return name.encode('ascii', 'ignore').decode()


@lru_cache(1024)
def _plain_pass(time: str) -> ReportedCase:
    """All passes of one duration share it, so nobody may change it."""
    return ReportedCase(Status.PASSED, float(time))


def _reported_case(suite: str, element: _Element) -> ReportedCase:
    stamp, duration = element.get('timestamp', ''), seconds(element.get('time', '0'))
    told = ReportedCase(Status.PASSED, duration, suite=suite, name=element.get('name', ''))
    if element.get('result') == 'skipped':
        told.status = Status.SKIPPED
    elif stamp.startswith('1') and _EPOCH.fullmatch(stamp):
        told.status = None
    if element.children:
        recorded = element.findall('property')[:_MAX_PROPERTIES]
        told.properties = tuple(
            (p.get('name', ''), shorten(p.get('value', ''), _MAX_MESSAGE)) for p in recorded
        )
        for skip in map(_result_part, element.findall('skipped')):
            told.status, told.message, told.skip_line = Status.SKIPPED, skip.message, skip.line
        if failures := tuple(map(_result_part, element.findall('failure')[:MAX_FAILURES])):
            told.status, told.message, told.failures = Status.FAILED, '', failures
    return told


def _result_part(element: _Element) -> Failure:
    text = element.text or element.get('message', '')
    location = _LOCATION.match(text)
    if not location:
        return Failure('', 0, shorten(text.strip(), _MAX_MESSAGE))
    message = shorten(text[location.end() :].strip(), _MAX_MESSAGE)
    return Failure(location[1] or '', whole_number(location[2]), message)


def _line(element: _Element) -> int:
    line = element.get('line', '0')
    return int(line) if line.isdecimal() else 0 if '-' in line else whole_number(line)


def _test_cases(path: Path, *, in_bulk: bool = True) -> Iterator[tuple[str, _Element | _Passes]]:
    """Yield each case with its suite, without ever holding the whole file."""
    reader = _Reader(in_bulk)
    try:
        with open(path, encoding='utf-8', errors='replace', newline='') as file:
            if os.fstat(file.fileno()).st_size > MAX_XML_BYTES:
                raise BadXml(f'its XML is larger than the limit of {MAX_XML_BYTES >> 20} MiB')
            while text := file.read(_CHUNK):
                reader.feed(text + file.readline(_CHUNK))
                yield from reader.cases[:-1]  # The last may not be whole yet.
                del reader.cases[:-1]
        reader.parser.Parse('', True)
        yield from reader.cases
    except FileNotFoundError:
        raise BadXml('wrote no XML') from None
    except (OSError, expat.ExpatError) as error:
        raise BadXml(f'its XML cannot be read: {error}') from None


class _Reader:
    """Uses expat directly, as a tree of a million cases is too slow and too large."""

    def __init__(self, in_bulk: bool) -> None:
        self.cases: list[tuple[str, _Element | _Passes]] = []
        self._in_bulk = in_bulk
        self._suite = ''
        self._case: _Element | None = None
        self._text: list[str] = []
        self.parser = expat.ParserCreate('utf-8')
        self.parser.StartElementHandler = self._start
        self.parser.StartDoctypeDeclHandler = self._refuse_entities

    def feed(self, text: str) -> None:
        """Take lines of plain passes in bulk, and give all else to expat."""
        # In the text of a failure, anything may look like such a line.
        self._in_bulk &= '<!' not in text
        parts = _PLAIN_PASS.split(text) if self._in_bulk else [text]
        # The text before each pass, and after the last. Between two of them there is mostly none.
        others, times = parts[::4], parts[2::4]
        names = list(map('.'.join, zip(parts[3::4], parts[1::4], strict=True)))
        done = 0
        for index in itertools.compress(itertools.count(), others):
            self._add_passes(names[done:index], times[done:index])
            self._parse(others[index])
            done = index
        self._add_passes(names[done:], times[done:])

    def _add_passes(self, names: list[str], times: list[str]) -> None:
        if names:
            self.cases.append((self._suite, (names, times)))

    def _parse(self, text: str) -> None:
        self.parser.Parse(text.replace('\ufffe', '\ufffd').replace('\uffff', '\ufffd'))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == 'testcase':
            self._case = _Element(tag, attributes)
            self.cases.append((self._suite, self._case))
        elif tag == 'testsuite':
            self._suite, self._case = attributes.get('name', ''), None
        elif tag in ('failure', 'skipped', 'property') and self._case:
            self.parser.CharacterDataHandler = self._text.append
            self.parser.EndElementHandler = partial(
                self._end, self._case, _Element(tag, attributes)
            )

    def _end(self, case: _Element, child: _Element, _: str) -> None:
        child.text = ''.join(self._text)
        case.children.append(child)
        self._text.clear()
        self.parser.CharacterDataHandler = self.parser.EndElementHandler = None

    def _refuse_entities(self, *_: object) -> None:
        raise BadXml('its XML has a DOCTYPE')
