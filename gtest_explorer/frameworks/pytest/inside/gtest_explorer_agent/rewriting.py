"""Keeps the modules whose assertions pytest has rewritten, by their content.

pytest rewrites every test module and plugin at each start, as it may not write bytecode beside
them. Its own bytecode goes by a file's time in seconds, and so could be that of an earlier edit.
"""

import hashlib
import marshal
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import pytest
from _pytest.assertion import rewrite


def keep_rewritten_in(folder: str) -> None:
    # It is private, and the same from pytest 6.2 to 9. Without it, tests only start more slowly.
    if not (_rewrite_test := getattr(rewrite, '_rewrite_test', None)):
        return

    def rewrite_or_recall(path: Any, config: Any) -> Any:
        with open(path, 'rb') as source:
            content = source.read()
        has_hook = config.getini('enable_assertion_pass_hook')
        manner = str(path), sys.version, sys.flags.optimize, pytest.__version__, has_hook
        name = hashlib.sha256(ascii(manner).encode()).hexdigest()
        file, heading = os.path.join(folder, name), hashlib.sha256(content).digest()
        with suppress(OSError, EOFError, ValueError), open(file, 'rb') as kept:
            if kept.read(len(heading)) == heading:
                return os.stat(path), marshal.loads(kept.read())
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter('always')
            status, code = _rewrite_test(path, config)
        if heard:  # They may be errors, so pytest must hear them each time.
            return _rewrite_test(path, config)
        with suppress(OSError), open(path, 'rb') as source:
            if source.read() == content:
                _write(file, heading + marshal.dumps(code))
        return status, code

    rewrite._rewrite_test = rewrite_or_recall  # type: ignore[assignment]


def _write(file: str, content: bytes) -> None:
    with open(partial := f'{file}.{os.getpid()}', 'wb') as stream:
        stream.write(content)
    os.replace(partial, file)
