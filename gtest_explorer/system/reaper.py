"""Finds and ends the descendants of our processes, by the mark in their environment.

Run as a script, it cleans up after a killed explorer, so it imports only the standard library.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress

MARK_VARIABLE = 'GTEST_EXPLORER_PROCESS'


def find_marked(mark: str) -> list[int]:
    """Return the live processes whose mark starts with `mark`."""
    needle = f'{MARK_VARIABLE}={mark}'.encode()
    found = []
    for name in os.listdir('/proc'):
        if name.isdigit():
            with suppress(OSError), open(f'/proc/{name}/environ', 'rb', buffering=0) as file:
                if needle in file.read():
                    found.append(int(name))
    return found


def end_marked(mark: str) -> None:
    # A process can fork between the search and the signal, so search until none is new.
    ended: set[int] = set()
    while found := set(find_marked(mark)) - ended:
        for pid in found:
            with suppress(OSError):
                if os.getpgid(pid) == pid:
                    os.killpg(pid, signal.SIGKILL)
                os.kill(pid, signal.SIGKILL)
        ended |= found


if __name__ == '__main__':
    end_marked(sys.argv[1])
    shutil.rmtree(sys.argv[2], ignore_errors=True)
