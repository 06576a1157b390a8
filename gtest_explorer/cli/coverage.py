"""`run --coverage`: prepares the measurement, and prints its table after the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gtest_explorer.cli.backend import LocalBackend
from gtest_explorer.errors import UsageError
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.reporting.building import BuildConsole
from gtest_explorer.workflows.coverage import Coverage, Covered


@contextmanager
def measuring(
    backend: LocalBackend, selection: Selection, options: RunOptions, console: BuildConsole
) -> Iterator[RunOptions]:
    """Yield the options for a run that is measured."""
    explorer, output = backend.explorer, Path(options.coverage).absolute()
    with explorer.supervisor.scratch() as folder:
        coverage = Coverage(explorer, explorer.build_records(backend.catalog), selection, folder)
        try:
            output.mkdir(parents=True, exist_ok=True)
            for name in ('lcov.info', 'coverage.xml', 'index.html'):
                (output / name).unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f'cannot write to {output}: {error.strerror}') from None
        yield replace(options, counts_folder=str(coverage.counts_folder))
        if any(coverage.counts_folder.iterdir()):
            console.announce('Coverage', f'{options.coverage}/index.html')
            console.lines(_table(coverage.report(output)))


def _table(rows: list[Covered]) -> Iterator[str]:
    total = Covered('total', sum(each.reached for each in rows), sum(each.lines for each in rows))
    for package, reached, lines in (*rows, total):
        share = f'{reached / lines:.1%}' if lines else '-'
        yield f'{share:>12} {reached:>7} of {lines:<7} lines in {package}'
