"""Imports pytest once, and becomes `python -m pytest` in each child that the explorer asks for.

It runs as a script, under -S, without PYTHONPATH, and with shim/fork_shim.c preloaded. A child
whose own path would have given it other modules starts again by exec.
"""

import ctypes
import gc
import importlib
import os
import runpy
import site
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any, NoReturn

# PyDLL keeps the interpreter's lock during a call, as the hooks around a fork need.
_SHIM = ctypes.PyDLL(None)
_NO_SITE_FLAG = 6


class _ImportLog:
    """Notes every top-level module that is looked for, also in vain."""

    def __init__(self) -> None:
        self.names = {name for name in sys.modules if '.' not in name} - {'__main__'}

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        self.names.add(name.partition('.')[0])


def _refuse(*_: object) -> NoReturn:
    """The explorer then starts the tests by exec."""
    os._exit(125)


@contextmanager
def _observed() -> Iterator[set[str]]:
    """Tell the shim of each variable that the block reads. Yield the modules that it looks for.

    Refuse if the block asks for what differs in each child: its folder, its id or all variables.
    """
    environ: Any = type(os.environ)
    get, iterate, log = environ.__getitem__, environ.__iter__, _ImportLog()
    asking = {name: getattr(os, name) for name in ('getcwd', 'getpid')}

    def read(variables: Any, name: str | bytes) -> Any:
        _SHIM.getenv(os.fsencode(name))
        return get(variables, name)

    def forbidden(function: Callable[[], object]) -> object:
        """A module may keep this for later, as pathlib does as a method before Python 3.11."""
        return staticmethod(lambda: _refuse() if log in sys.meta_path else function())

    environ.__getitem__, environ.__iter__ = read, _refuse
    vars(os).update((name, forbidden(each)) for name, each in asking.items())
    sys.meta_path.insert(0, log)
    yield log.names
    sys.meta_path.remove(log)
    vars(os).update(asking)
    environ.__getitem__, environ.__iter__ = get, iterate


def _import_site() -> None:
    """Do what -S has put off, so that the .pth files can be observed."""
    flags, number = ctypes.py_object(sys.flags), ctypes.c_ssize_t(_NO_SITE_FLAG)
    # Or multiprocessing would start its workers with -S.
    ctypes.pythonapi.PyStructSequence_SetItem(flags, number, ctypes.py_object(0))
    own = list(sys.path)
    site.main()
    if sys.flags.no_site or sys.path[: len(own)] != own:  # PYTHONPATH could not go in its place.
        _refuse()


def _import_pytest() -> None:
    """Its plugins are left to each child, as pytest rewrites them for the project's settings."""
    importlib.import_module('pytest')
    for name in sys.modules['_pytest.config'].default_plugins:
        importlib.import_module(f'_pytest.{name}')


def _words_in(file: str) -> list[str]:
    with open(f'/proc/self/{file}', 'rb') as stream:
        return os.fsdecode(stream.read()).split('\0')[:-1]


def _variables_at_start() -> dict[str, str]:
    return dict(each.partition('=')[::2] for each in _words_in('environ'))


def _replace_variables(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _is_shadowed(names: set[str], added: list[str]) -> bool:
    """Return whether one of the modules is found elsewhere once `added` is on the path."""
    suspects: set[str] = set()
    for folder in added:
        try:
            with suppress(FileNotFoundError):
                suspects |= names & {each.partition('.')[0] for each in os.listdir(folder)}
        except OSError:  # Such as a zip file.
            return True
    return any(_place_of(name, added + sys.path) != _place_of(name, sys.path) for name in suspects)


def _place_of(name: str, path: list[str]) -> object:
    spec = PathFinder.find_spec(name, path)
    return spec and (spec.origin or set(spec.submodule_search_locations or ()))


def _become_pytest(imported: set[str], own_variables: dict[str, str]) -> None:
    words, variables = _words_in('cmdline'), _variables_at_start()
    given = [os.path.abspath(each) for each in variables['PYTHONPATH'].split(os.pathsep)]
    first = [] if getattr(sys.flags, 'safe_path', False) else [os.getcwd()]
    if _is_shadowed(imported, first + given):
        os.execve(words[0], words, variables)
    _replace_variables(variables | own_variables)
    sys.path[:] = *first, *dict.fromkeys(given + sys.path)
    sys.executable, sys.orig_argv, sys.argv[:] = words[0], words, words[words.index('-m') + 1 :]
    runpy.run_module('pytest', run_name='__main__', alter_sys=True)


def main() -> None:
    if not getattr(sys.flags, 'safe_path', False):
        del sys.path[0]
    given, started = _variables_at_start(), dict(os.environ)
    with _observed() as imported:
        _import_site()
        _import_pytest()
    is_instrumented = sys.gettrace() or sys.getprofile()
    if is_instrumented or len(os.listdir('/proc/self/task')) > 1 or dict(os.environ) != started:
        _refuse()
    # Without a locale, Python sets LC_CTYPE for itself, as it would in each child.
    own_variables = dict(started.items() - given.items())
    _replace_variables(given)
    gc.freeze()
    hooks = 'PyOS_BeforeFork', 'PyOS_AfterFork_Parent', 'PyOS_AfterFork_Child'
    _SHIM.gtest_explorer_serve(*(getattr(ctypes.pythonapi, each) for each in hooks))
    _become_pytest(imported, own_variables)


if __name__ == '__main__':
    main()
