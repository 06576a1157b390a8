"""Plain data for the engine's pure functions."""

from gtest_explorer.model import Binary, Case, Catalog, Command, Target


def make_target(id_, *names, file='', **fields):
    """Its cases lie ten lines apart, from line 10."""
    cases = tuple(
        Case(f'{id_}::{name}', id_, *name.split('.', 1), file, 10 * number if file else 0)
        for number, name in enumerate(names, 1)
    )
    package, name = id_.split('/')
    binary = Binary('gtest', case_count=len(cases))
    return Target(
        id_, 'ws', package, name, Command(f'/bin/{name}'), cases=cases, binary=binary, **fields
    )


def make_catalog(*targets):
    return Catalog(targets=targets, packages=frozenset(target.package for target in targets))
