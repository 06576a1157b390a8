"""Imports between the folders of rqt/ point one way."""

import ast

import pytest

from support.programs import REPOSITORY

RQT = REPOSITORY / 'gtest_explorer/rqt'
PREFIX = 'gtest_explorer.rqt.'
SHARED = {'qt', 'widgets', 'link', 'panel', 'shell_commands'}
# Each folder or top-level module, and the others that it may import.
ALLOWED = {
    'qt': set(),
    'widgets': {'qt'},
    'link': {'qt', 'widgets'},
    'shell_commands': set(),
    'panel': {'qt', 'widgets', 'link', 'shell_commands'},
    'explorer.state': {'qt', 'widgets', 'link'},
    'explorer.views': {'qt', 'widgets', 'explorer.state'},
    'explorer': {'runs', *SHARED, 'explorer.state', 'explorer.views'},
    'runs': SHARED,
    'main': set(),
    'plugins': {'main', 'panel', 'explorer', 'runs'},
}
FILES = sorted(file.relative_to(RQT) for file in RQT.rglob('*.py'))


def layer_of(name):
    """Return the longest key of ALLOWED that the dotted `name` is in."""
    layers = [layer for layer in ALLOWED if f'{name}.'.startswith(f'{layer}.')]
    assert layers, f'add {name} to ALLOWED'
    return max(layers, key=len)


def imported_names(module):
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, 'a relative import would escape this check'
            yield from (f'{node.module}.{alias.name}' for alias in node.names)


@pytest.mark.parametrize('file', [f for f in FILES if f.name != '__init__.py'], ids=str)
def test_a_module_imports_only_from_the_layers_below_it(file):
    own = layer_of('.'.join(file.with_suffix('').parts))
    names = imported_names(ast.parse((RQT / file).read_text()))
    used = {layer_of(name.removeprefix(PREFIX)) for name in names if name.startswith(PREFIX)}
    assert used - {own} <= ALLOWED[own]


@pytest.mark.parametrize('folder', sorted({file.parent for file in FILES}), ids=str)
def test_an_init_file_holds_only_a_docstring(folder):
    module = ast.parse((RQT / folder / '__init__.py').read_text())
    assert ast.get_docstring(module)
    assert len(module.body) == 1
