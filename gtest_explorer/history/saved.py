"""A run as one file: a zip archive of run.json, sources.json and the artifacts.

A saved run may come from anyone. No path in it is ever read, and its sizes are checked first.
"""

import io
import json
import os
import shutil
import time
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from gtest_explorer.errors import UsageError
from gtest_explorer.history.artifacts import write_below
from gtest_explorer.history.texts import run_from, run_text
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, StoredRun
from gtest_explorer.system.files import cache_directory, checksum
from gtest_explorer.text import KEPT_OUTPUT, shorten

FORMAT_VERSION = 1
MOST_RUN_BYTES, MOST_BYTES, MOST_FILES = 256 << 20, 1 << 30, 50_000
_PASSING_OUTPUT = 4 * 1024
_UNPACKED_SECONDS = 7 * 86400
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def saved_bytes(run: StoredRun) -> bytes:
    """The run's `sources` must be filled in. An artifact that has gone is left out."""
    members: dict[str, str] = {}
    with zipfile.ZipFile(content := io.BytesIO(), 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('format', str(FORMAT_VERSION))
        for path in dict.fromkeys(path for each in run.results for _, path in each.artifacts):
            with suppress(OSError):
                archive.writestr(member := f'artifacts/{len(members)}', Path(path).read_bytes())
                members[path] = member
        results = tuple(_as_saved(each, members) for each in run.results)
        archive.writestr('run.json', run_text(replace(run, results=results), KEPT_OUTPUT))
        archive.writestr('sources.json', json.dumps(run.sources or {}))
    return content.getvalue()


def read_saved(file: str, *, unpacks: bool = False) -> StoredRun:
    """With `unpacks`, its artifacts go to the cache folder for a week; else it has none."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check(archive, file)
            run = run_from(archive.read('run.json').decode())
            sources = {
                name: {int(number): str(text) for number, text in lines.items()}
                for name, lines in json.loads(archive.read('sources.json')).items()
            }
            groups = dict.fromkeys(each.artifacts for each in run.results if each.artifacts)
            paths = _unpacked(archive, list(groups), file) if unpacks and groups else {}
    except OSError as error:
        raise UsageError(f'cannot read {file}: {error.strerror or error}') from None
    except _DAMAGE:
        raise UsageError(f'{file} is damaged, or was not written by --save') from None
    results = (
        replace(each, artifacts=paths.get(each.artifacts, ())) if each.artifacts else each
        for each in run.results
    )
    return replace(run, results=tuple(results), sources=sources)


def _as_saved(result: CaseResult, members: dict[str, str]) -> CaseResult:
    if not (result.is_bad or result.flaky):
        return replace(result, output=shorten(result.output, _PASSING_OUTPUT))
    artifacts = tuple((name, members[path]) for name, path in result.artifacts if path in members)
    return replace(result, artifacts=artifacts)


def _check(archive: zipfile.ZipFile, file: str) -> None:
    """zipfile reads no more of a member than its stated size, if it is only deflated."""
    members = archive.infolist()
    if {each.compress_type for each in members} - {zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED}:
        raise ValueError('an unknown compression')
    texts = sum(each.file_size for each in members if not each.filename.startswith('artifacts/'))
    is_too_large = texts > MOST_RUN_BYTES or sum(each.file_size for each in members) > MOST_BYTES
    if is_too_large or len(members) > MOST_FILES:
        raise UsageError(
            f'{file} is past the limits of a saved run: {MOST_RUN_BYTES >> 20} MiB of results, '
            f'{MOST_BYTES >> 20} MiB in all, and {MOST_FILES:,} files'
        )
    if int(archive.read('format')) > FORMAT_VERSION:
        raise UsageError(f'{file} was saved by a newer release; upgrade to open it')


_Artifacts = tuple[tuple[str, str], ...]


def _unpacked(
    archive: zipfile.ZipFile, groups: list[_Artifacts], file: str
) -> dict[_Artifacts, _Artifacts]:
    members = [member for group in groups for _, member in group]
    if len(set(members)) < len(members):
        raise ValueError('one member would be written many times')
    (folders := cache_directory() / 'unpacked').mkdir(parents=True, exist_ok=True)
    for old in folders.iterdir():
        if time.time() - old.stat().st_mtime > _UNPACKED_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    folder = folders / (checksum(file) or os.urandom(16).hex())
    return {
        group: tuple(
            (name, write_below(folder / str(number), name, archive.read(member)))
            for name, member in group
        )
        for number, group in enumerate(groups, 1)
    }
