"""The first process of a session, and how to start one by exec."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import BinaryIO, Protocol

from gtest_explorer.jobs import Usage
from gtest_explorer.system.descendants import process_info


class Child(Protocol):
    """A started process that leads a session of its own."""

    pid: int
    # Once it is known to have ended: the exit code or minus the signal, and what it has used.
    code: int | None
    usage: Usage

    def has_ended(self, patience: float | None = 0) -> bool:
        """Wait for its end for up to that many seconds, or with None, for ever."""


class ExecChild:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        terminal: int,
        stdout: BinaryIO | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._popen = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout or terminal,
            stderr=terminal,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        self.pid = self._popen.pid
        self.code: int | None = None
        self.usage = Usage()

    def has_ended(self, patience: float | None = 0) -> bool:
        if self.code is None:
            if patience:
                time.sleep(patience)
            flags = os.WEXITED | os.WNOWAIT | (0 if patience is None else os.WNOHANG)
            if ended := os.waitid(os.P_PID, self.pid, flags):
                info = process_info(self.pid) if ended.si_code != os.CLD_EXITED else None
                _, status, used = os.wait4(self.pid, 0)
                self.code = self._popen.returncode = os.waitstatus_to_exitcode(status)
                self.usage = Usage(
                    used.ru_utime + used.ru_stime,
                    used.ru_maxrss * 1024,
                    bool(info and info.had_children),
                )
        return self.code is not None
