"""Adds C++ namespaces to a target's cases, from the symbols of its binary."""

import os
from dataclasses import replace

from gtest_explorer.discovery.cache import Cache
from gtest_explorer.gtest.symbols import Namespaces
from gtest_explorer.model import Target
from gtest_explorer.system.files import stamp
from gtest_explorer.system.supervisor import Supervisor

_NM_SECONDS = 120


def with_namespaces(target: Target, supervisor: Supervisor, cache: Cache) -> Target:
    """A stripped binary, or a machine without nm, leaves the namespaces unknown."""
    program = target.command.program
    key = ('namespaces', program)
    if (known := cache.get(key)) is not None:
        namespaces = Namespaces(known)
    else:
        stamps = {program: stamp(program)}
        with supervisor.scratch() as folder, (folder / 'symbols').open('w+b') as symbols:
            argv = ['nm', '--demangle', '--defined-only', program]
            result = supervisor.capture(argv, '/', os.environ, _NM_SECONDS, stdout=symbols)
            symbols.seek(0)
            bodies = b''.join(line for line in symbols if b'::TestBody()' in line)
        namespaces = Namespaces.from_symbols(bodies.decode(errors='replace'))
        if result.code == 0:
            cache.put(key, namespaces.by_class, stamps)
    cases = tuple(replace(case, namespace=namespaces.of(case)) for case in target.cases)
    return replace(target, cases=cases)
