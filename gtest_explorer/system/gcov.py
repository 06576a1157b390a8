"""Adds up the .gcda files of GCC and Clang, and asks gcov which lines one of them has reached."""

import operator
import os
import re
import shutil
import struct
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from gtest_explorer.errors import ExplorerError
from gtest_explorer.expressions import expression

_FUNCTION, _ARCS = 0x01000000, 0x01A10000
_REACHED = expression(r'^ *(?:\d+\*?: *(\d+):|-: *0:Source:(.*))', re.MULTILINE)


def tool_for(compiler: str) -> list[str]:
    """Return the command of the gcov that goes with a compiler."""
    real = os.path.realpath(compiler)
    folder, name = os.path.split(real)
    if 'clang' in name:
        names = [f'{folder}/llvm-cov', re.sub(r'clang(\+\+)?', 'llvm-cov', name), 'llvm-cov']
        words = ['gcov']
    else:
        names, words = [f'{folder}/{re.sub(r"g(cc|[+][+])|c[+][+]", "gcov", name)}', 'gcov'], []
    if not (found := next(filter(None, (shutil.which(n) for n in names if n != real)), None)):
        raise ExplorerError(f'{names[-1]} was not found; it must go with the compiler {compiler}')
    return [found, *words]


def reached_lines(tool: Sequence[str], counts_file: str) -> dict[str, set[int]]:
    """Return the lines that have run, by source file. The .gcno file must lie beside it."""
    folder = os.path.dirname(counts_file)
    done = subprocess.run([*tool, '--stdout', counts_file], cwd=folder, capture_output=True)
    if done.returncode:
        raise ExplorerError(f'{tool[0]} failed: {os.fsdecode(done.stderr).strip()}')
    reached: dict[str, set[int]] = {}
    lines: set[int] = set()
    for line, source in _REACHED.findall(os.fsdecode(done.stdout)):
        if source:
            lines = reached.setdefault(os.path.realpath(source), set())
        else:
            lines.add(int(line))
    return reached


def summed(files: Iterable[bytes]) -> bytes:
    """Return the counts that one object would have, had all its processes written to one file.

    gcovr would parse the object once for each process, and gcov-tool does not read Clang's files.
    """
    header, unit = b'', 1
    arcs: dict[bytes, Sequence[int]] = {}
    summaries: dict[int, bytes] = {}
    for content in files:
        (header, unit), function = _layout(content), b''
        for tag, body in _records(content):
            if tag == _FUNCTION:
                function = body
            elif tag == _ARCS:
                counts = struct.unpack(f'<{len(body) // 8}Q', body)
                before = arcs.get(function)
                arcs[function] = tuple(map(operator.add, before, counts)) if before else counts
            elif tag >> 28 == 0xA:
                summaries[tag] = body
    records = list(summaries.items())
    for function, sums in arcs.items():
        records += [(_FUNCTION, function), (_ARCS, struct.pack(f'<{len(sums)}Q', *sums))]
    return (
        header
        + b''.join(struct.pack('<Ii', tag, len(body) // unit) + body for tag, body in records)
        + bytes(8)
    )


def is_whole(content: bytes) -> bool:
    try:
        return bool(list(_records(content)))
    except ValueError:
        return False


def _layout(content: bytes) -> tuple[bytes, int]:
    """Return the header, and the bytes in a unit of length. GCC 12 changed both."""
    return (content[:16], 1) if content[7:5:-1] >= b'B2' else (content[:12], 4)


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    header, unit = _layout(content)
    position = len(header)
    while position + 8 <= len(content):
        tag, length = struct.unpack_from('<Ii', content, position)
        size, position = abs(length) * unit, position + 8
        # A negative length stands for that many zeros.
        body = bytes(size) if length < 0 else content[position : position + size]
        if len(body) < size:
            raise ValueError('it is cut short')
        position += size if length > 0 else 0
        yield tag, body
