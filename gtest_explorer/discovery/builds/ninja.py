"""Reads the rules of a build that CMake generated for Ninja."""

import glob
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from gtest_explorer.discovery.builds.rules import Rules, reachable
from gtest_explorer.expressions import expression
from gtest_explorer.system.files import exists

MAIN_FILE = 'build.ninja'
_STATEMENT = expression(r'^build ((?:\$.|[^:$\n])*): (\S+)(.*)((?:\n  .*)*)', re.MULTILINE)
_WORD = expression(r'(?:\$.|[^ $])+')
_TARGET_FOLDER = expression(r'OBJECT_DIR = .*CMakeFiles/([^/]+)\.dir')
_LOG_HEADER = b'# ninjadeps\n' + struct.pack('=i', 4)
_LISTS_HEADERS = 1 << 31


def read_rules(rules: Rules) -> None:
    rules.configured = MAIN_FILE
    order: dict[str, list[str]] = {}
    _read_statements(rules, MAIN_FILE, '', order)
    for name in glob.glob('CMakeFiles/impl-*.ninja', root_dir=rules.build):
        _read_statements(rules, name, Path(name).stem.removeprefix('impl-'), order)
    _read_statements(rules, 'CMakeFiles/common.ninja', '', order)
    default_goals = (goal for goal in order if goal.partition(':')[0] == 'all')
    rules.by_default = reachable(default_goals, order) & rules.linked.keys()
    if exists(log := f'{rules.build}/.ninja_deps'):
        for output, headers in dict(_logged_headers(Path(log).read_bytes())).items():
            if output in rules.inputs:
                rules.add(output, headers)
                rules.with_headers.add(output)


def _read_statements(
    rules: Rules, name: str, configuration: str, order: dict[str, list[str]]
) -> None:
    text = rules.read(name).replace('${cmake_ninja_workdir}', '')
    for outputs, rule, rest, variables in _STATEMENT.findall(text):
        # What follows || must only be built first.
        inputs, built_first = map(_words, rest.partition(' ||')[::2])
        for output in (made := _words(outputs)):
            order.setdefault(output, []).extend((*inputs, *built_first))
            if rule not in ('phony', 'RERUN_CMAKE'):
                rules.add(output, inputs)
        if rule == 'RERUN_CMAKE':
            rules.configure_inputs += inputs
        elif '_LINKER_' in rule and (target := _TARGET_FOLDER.search(variables)):
            rules.linked[made[0]] = target[1], configuration


def _words(text: str) -> list[str]:
    words = (
        [re.sub(r'\$(.)', r'\1', word) for word in _WORD.findall(text)]
        if '$' in text
        else text.split()
    )
    return [word for word in words if word != '|']


def _logged_headers(log: bytes) -> Iterator[tuple[str, list[str]]]:
    """Yield each output in Ninja's binary log, with the files that its compiler read.

    A record gives a path the next number, or holds an output's number, a time and more numbers.
    """
    paths: list[str] = []
    position = len(_LOG_HEADER) if log.startswith(_LOG_HEADER) else len(log)
    while position + 4 <= len(log):
        (head,) = struct.unpack_from('=I', log, position)
        size = head & ~_LISTS_HEADERS
        record, position = log[position + 4 : position + 4 + size], position + 4 + size
        if len(record) < size or size % 4:  # Ninja is writing it, or was killed.
            return
        if not head & _LISTS_HEADERS:
            paths.append(os.fsdecode(record[:-4].rstrip(b'\0')))
        elif size >= 12:
            output, _, _, *headers = struct.unpack(f'={size // 4}I', record)
            if max((output, *headers)) < len(paths):
                yield paths[output], [paths[number] for number in headers]
