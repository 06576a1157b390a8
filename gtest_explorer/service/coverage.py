"""Turns the counts that a run's processes have left into reports, through gcovr."""

import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.discovery.packages import read_cmake_cache
from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.execution.counting import CASES_FILE, COUNTS
from gtest_explorer.history.coverage import CoverageStore
from gtest_explorer.options import Selection
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.system import gcov
from gtest_explorer.text import printable

_TEST_FOLDERS = {'test', 'tests', 'googletest', 'googlemock'}
_HOW_TO_BUILD = (
    'nothing here is built for coverage. Build it with `colcon build --cmake-args '
    '-DCMAKE_C_FLAGS=--coverage -DCMAKE_CXX_FLAGS=--coverage`, or give CMake those two'
)


class Covered(NamedTuple):
    package: str
    reached: int
    lines: int


@dataclass
class Coverage:
    """One measurement. `folder` is for scratch files."""

    explorer: Explorer
    records: BuildRecords
    selection: Selection
    folder: Path

    def __post_init__(self) -> None:
        """Refuse now what could not give a report after the run."""
        packages = self.records.packages
        chosen = [i for i, each in packages.items() if self.selection.wants_package(each.name)]
        self._notes = {
            notes: package
            for package in self.records.with_dependencies(chosen)
            for notes in sorted(Path(package.build).rglob('*.gcno'))
            # CMake leaves these when it tests the compiler.
            if 'CompilerId' not in notes.parent.name
        }
        if not self._notes:
            raise UsageError(f'--coverage: {_HOW_TO_BUILD}')
        if not shutil.which('gcovr'):
            raise UsageError('--coverage needs gcovr; install it with `sudo apt install gcovr`')
        usage = self.explorer.supervisor.capture(['gcovr', '--help'], '/', os.environ, 0).output
        self._has_merge_modes = '--merge-mode-functions' in usage
        self._tools = {package: _tool_of(package) for package in set(self._notes.values())}
        self._root = os.path.commonpath([each.root for each in self.records.workspaces.values()])
        self.counts_folder = self.folder / 'processes'
        self.counts_folder.mkdir()

    def report(self, output: Path) -> list[Covered]:
        """Write the reports, and return the totals of each package."""
        store = CoverageStore(each.root for each in self.records.workspaces.values())
        store.clear()
        processes = sorted(self.counts_folder.iterdir())
        parsed = [
            each
            for pair in self._add_up(processes, store).items()
            for each in self._parse_all(*pair)
        ]
        names = {
            os.path.join(self._root, file['file']) for each in parsed for file in each['files']
        }
        origins = {real: self._origin_of(real) for real in map(self.records.real, names)}
        store.finish([json.loads((each / CASES_FILE).read_text()) for each in processes], origins)
        merged = self.folder / 'merged.json'
        traces = (f'--add-tracefile={each}' for each in self._traces(parsed, origins))
        reports = '--xml', output / 'coverage.xml', '--html-details', output / 'index.html'
        self._gcovr(*traces, '--json', merged, *reports)
        self._name_root_in(output / 'coverage.xml')
        files = {
            os.path.normpath(os.path.join(self._root, f['file'])): _counts(f)
            for f in json.loads(merged.read_text())['files']
        }
        (output / 'lcov.info').write_bytes(os.fsencode(''.join(_lcov_lines(files))))
        return self._totals(files)

    def _name_root_in(self, cobertura: Path) -> None:
        """gcovr 7 gives it from its own folder, which is a temporary one."""
        report = etree.parse(cobertura, etree.XMLParser(resolve_entities=False))
        for source in report.iter('source'):
            source.text = printable(self._root)
        report.write(cobertura, encoding='utf-8', xml_declaration=True)

    def _add_up(self, processes: list[Path], store: CoverageStore) -> dict[tuple[str, ...], Path]:
        """Return a folder for each gcov, with every object's notes and the sum of its counts."""
        counts: dict[str, list[tuple[Path, int]]] = {}
        for number, process in enumerate(processes):
            for file in (process / COUNTS).rglob('*.gcda'):
                original = Path('/', file.relative_to(process / COUNTS)).with_suffix('.gcno')
                counts.setdefault(self.records.real(str(original)), []).append((file, number))
        trees: dict[tuple[str, ...], Path] = {}
        for index, (notes, package) in enumerate(self._notes.items()):
            tool = self._tools[package]
            copy = (
                trees.setdefault(tool, self.folder / f'tree{len(trees)}') / str(index) / notes.name
            )
            copy.parent.mkdir(parents=True)
            copy.write_bytes(content := notes.read_bytes())
            found = [(f.read_bytes(), n) for f, n in counts.get(self.records.real(str(notes)), ())]
            # A process that was killed while it wrote has had its warning.
            if whole := [each for each in found if gcov.is_whole(each[0])]:
                copy.with_suffix('.gcda').write_bytes(gcov.summed(each for each, _ in whole))
                store.add(content, tool, whole)
        return trees

    def _parse_all(self, tool: Sequence[str], tree: Path) -> list[Any]:
        try:
            return [self._parse(tool, tree)]
        except ExplorerError:
            # Before version 6, gcovr cannot merge objects that have one function on two lines.
            if self._has_merge_modes:
                raise
            return [self._parse(tool, each) for each in sorted(tree.iterdir())]

    def _parse(self, tool: Sequence[str], tree: Path) -> Any:
        sources = {self.records.real(each.source) for each in self.records.packages.values()}
        folders = {
            *sources,
            *(self.records.real(s.install_base) for s in self.records.workspaces.values()),
        }
        filters = (word for each in folders for word in ('--filter', f'{re.escape(each)}/'))
        # Counts that threads have raced on may be below zero, which gcovr takes for a parse error.
        lenient = '--gcov-ignore-parse-errors' + '=all' * self._has_merge_modes
        # An old gcovr waits for ever once one of its threads has failed.
        threads = self.explorer.cpus if self._has_merge_modes else 1
        options = '--gcov-executable', ' '.join(tool), '-j', threads, lenient
        self._gcovr(
            tree, *filters, *options, '--json', answer := tree.with_suffix('.json'), cwd=tree
        )
        return json.loads(answer.read_text())

    def _origin_of(self, path: str) -> str:
        """Return the source of a header that another package has compiled from the install."""
        return copied[1] if (copied := self.records.origin_of(path)) else path

    def _traces(self, parsed: list[Any], origins: dict[str, str]) -> Iterator[Path]:
        """Write gcovr's answers again under the names of the sources, without tests."""
        tests = {case.file for case in self.records.catalog.cases_by_id.values()}
        first_lines: dict[tuple[str, str], int] = {}
        for number, answer in enumerate(parsed):
            # One trace may name a file only once.
            traces: list[dict[str, Any]] = [{}]
            for file in answer['files']:
                source = origins[self.records.real(os.path.join(self._root, file['file']))]
                if source not in tests and self._is_product(source):
                    for each in file.get('functions', ()):
                        key = source, each.get('name', '')
                        each['lineno'] = first_lines.setdefault(key, each['lineno'])
                    traces += [{}] if source in traces[-1] else []
                    traces[-1][source] = {**file, 'file': os.path.relpath(source, self._root)}
            for part, files in enumerate(traces):
                trace = self.folder / f'trace-{number}-{part}.json'
                trace.write_text(json.dumps({**answer, 'files': list(files.values())}))
                yield trace

    def _is_product(self, path: str) -> bool:
        records = self.records
        if not (owners := records.owners_of(path)) or records.is_installed(path):
            return False
        source, builder = records.real(owners[0].source), records.builder_of(path)
        is_generated = builder and records.real(builder.build) != source
        return not is_generated and _TEST_FOLDERS.isdisjoint(Path(path).relative_to(source).parts)

    def _totals(self, files: dict[str, dict[int, int]]) -> list[Covered]:
        reached, lines = Counter[str](), Counter[str]()
        for path, counts in files.items():
            package = self.records.owners_of(path)[0].id
            reached[package] += sum(map(bool, counts.values()))
            lines[package] += len(counts)
        return [Covered(each, reached[each], lines[each]) for each in sorted(lines)]

    def _gcovr(self, *words: object, cwd: Path | None = None) -> None:
        # A gcovr.cfg in the workspace could ask for other files, or for deleting some.
        argv = ['gcovr', '--config', os.devnull, '--root', self._root, *map(str, words)]
        argv += ['--merge-mode-functions=merge-use-line-min'] * self._has_merge_modes
        done = self.explorer.supervisor.capture(argv, str(cwd or self.folder), os.environ, 0)
        if done.code != 0:
            raise ExplorerError(f'gcovr {done.ending}:\n{done.output[-4000:]}')


def _tool_of(package: Package) -> tuple[str, ...]:
    cache = read_cmake_cache(package.build)
    return tuple(
        gcov.tool_for(
            cache.get('CMAKE_CXX_COMPILER') or cache.get('CMAKE_C_COMPILER') or '/usr/bin/cc'
        )
    )


def _counts(file: Any) -> dict[int, int]:
    """Return how often each line of code has run. A template's comes once for each instance."""
    counts = Counter[int]()
    for line in file['lines']:
        if not (line.get('gcovr/noncode') or line.get('gcovr/excluded')):
            counts[line['line_number']] += line['count']
    return counts


def _lcov_lines(files: dict[str, dict[int, int]]) -> Iterable[str]:
    """gcovr writes this format itself only from version 7 on."""
    for path, counts in files.items():
        yield f'TN:\nSF:{path}\n'
        yield from (f'DA:{line},{count}\n' for line, count in sorted(counts.items()))
        yield f'LF:{len(counts)}\nLH:{sum(map(bool, counts.values()))}\nend_of_record\n'
