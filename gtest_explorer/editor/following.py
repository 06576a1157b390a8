"""Tells the client how one of its requests gets on."""

from collections.abc import Callable

from gtest_explorer.editor.messages import diagnostics_json, events_json
from gtest_explorer.editor.rpc import Call, Connection
from gtest_explorer.errors import ExitCode
from gtest_explorer.events import Event, ProblemFound, RunFinished, RunHandle, events_of_nothing
from gtest_explorer.model import Problem
from gtest_explorer.selection.selector import EmptySelection
from gtest_explorer.service.watch_loop import Wish


class Follower:
    """A `WatchFace`. Each notification has the `token` that came with the request."""

    def __init__(self, connection: Connection, call: Call) -> None:
        self._connection = connection
        self._call = call
        self._token = call.params.get('token')
        # What a build has printed since the last run; None if there was none.
        self._printed: list[str] | None = None

    def announce(self, word: str, text: str) -> None:
        if word == 'Building' and self._printed is None:
            self._printed = []
        self.show(f'{word} {text}')

    def show(self, line: str) -> None:
        if self._printed is not None:
            self._printed.append(line)
        self._connection.notify('progress', token=self._token, text=line)

    def wish(self) -> Wish | None:
        return Wish.QUIT if self._call.stop.is_set() else None

    def new_screen(self) -> None:
        pass

    def idle(self) -> None:
        self._connection.notify('idle', token=self._token)

    def warn(self, problems: tuple[Problem, ...]) -> None:
        for problem in problems:
            self.show(': '.join(filter(None, (problem.subject, problem.message))))

    def follow(
        self, start: Callable[[], RunHandle], should_cancel: Callable[[], bool]
    ) -> ExitCode:
        """A run that `should_cancel` has stopped counts as failed."""
        try:
            run = start()
        except EmptySelection as empty:
            return self._send(events_of_nothing(empty.listing, allow_empty=False))
        code, is_cancelled = ExitCode.FAILED, False
        for batch in run.events():
            code = self._send(batch)
            if not is_cancelled and (is_cancelled := should_cancel()):
                run.cancel()
        return ExitCode.FAILED if is_cancelled else code

    def _send(self, batch: list[Event]) -> ExitCode:
        if self._printed is not None:
            self._printed += (e.problem.output for e in batch if type(e) is ProblemFound)
        if events := list(events_json(batch)):
            self._connection.notify('events', token=self._token, events=events)
        if not (batch and type(batch[-1]) is RunFinished):
            return ExitCode.FAILED
        if self._printed is not None:
            found, self._printed = diagnostics_json('\n'.join(self._printed)), None
            self._connection.notify('diagnostics', token=self._token, diagnostics=found)
        return batch[-1].summary.exit_code
