"""JSON-RPC 2.0, with the Language Server Protocol's framing and cancellation."""

import itertools
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from http.client import HTTPException, parse_headers
from io import BufferedReader
from typing import Any, BinaryIO

from gtest_explorer.errors import ExplorerError, Interrupted, UsageError, is_internal, problem_from
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.threads import start_thread

MOST_BYTES = 64 * 1024 * 1024
_NOT_JSON, _NO_REQUEST, _NO_METHOD, _BAD_PARAMETERS = -32700, -32600, -32601, -32602
_FAILED, _CANCELLED = -32803, -32800


@dataclass
class Call:
    """A request that is being answered."""

    id: Any
    params: Mapping[str, Any]
    stop: threading.Event = field(default_factory=threading.Event)


class Connection:
    """Answers each request on a thread of its own. Any thread may send."""

    def __init__(self, reader: BufferedReader, writer: BinaryIO) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        self._calls: dict[threading.Thread, Call] = {}
        self._asked: dict[int, Future[Any]] = {}

    def serve(self, methods: Mapping[str, Callable[[Call], Any]]) -> None:
        """Return when the input ends, with every open request told to stop."""
        try:
            while (content := self._read()) is not None:
                try:
                    message = json.loads(content)
                except (ValueError, RecursionError):
                    self._refuse(None, _NOT_JSON, 'the message is no JSON')
                else:
                    self._take(message, methods)
        finally:
            for call in self._calls.values():
                call.stop.set()

    def wait_for_answers(self) -> None:
        for thread in self._calls:
            thread.join()

    def notify(self, method: str, **params: Any) -> None:
        self._send(method=method, params=params)

    def ask(self, method: str, should_stop: Callable[[], bool], **params: Any) -> Any:
        """Return the client's result; None if it gives an error, or the wait is stopped."""
        answer = self._asked[number := next(self._numbers)] = Future[Any]()
        self._send(id=number, method=method, params=params)
        while not (wait([answer], 0.1).done or should_stop()):
            pass
        del self._asked[number]
        if not answer.done():
            self.notify('$/cancelRequest', id=number)
        return answer.result() if answer.done() else None

    def _read(self) -> bytes | None:
        try:
            headers = parse_headers(self._reader)
        except HTTPException as error:
            raise UsageError(f'the input has no headers: {error}') from None
        if not (headers or headers.get_payload()):
            return None
        length = headers.get('Content-Length', '').strip()
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MOST_BYTES):
            raise UsageError(f'each message needs a Content-Length of at most {MOST_BYTES}')
        return self._reader.read(int(length))

    def _take(self, message: Any, methods: Mapping[str, Callable[[Call], Any]]) -> None:
        if not (isinstance(message, dict) and isinstance(message.get('params') or {}, dict)):
            self._refuse(None, _NO_REQUEST, 'a message is one object, with params by name')
            return
        id_, method, params = message.get('id'), message.get('method'), message.get('params') or {}
        if method is None:
            if type(id_) is int and (answer := self._asked.get(id_)) and not answer.done():
                answer.set_result(message.get('result'))
        elif method == '$/cancelRequest':
            for call in (each for each in self._calls.values() if each.id == params.get('id')):
                call.stop.set()
        elif id_ is not None and str(method) not in methods:
            self._refuse(id_, _NO_METHOD, f'the methods are {", ".join(methods)}')
        elif id_ is not None:
            self._calls = {thread: c for thread, c in self._calls.items() if thread.is_alive()}
            call = Call(id_, params)
            self._calls[start_thread(partial(self._answer, methods[method], call), method)] = call

    def _answer(self, method: Callable[[Call], Any], call: Call) -> None:
        try:
            self._send(id=call.id, result=method(call))
        except Interrupted as error:
            self._refuse(call.id, _CANCELLED, str(error))
        except ExplorerError as error:
            self._refuse(
                call.id, _BAD_PARAMETERS if isinstance(error, UsageError) else _FAILED, str(error)
            )
        except Exception as error:
            text = (
                problem_from(error, '', 'it failed').message if is_internal(error) else str(error)
            )
            self._refuse(call.id, _FAILED, text)

    def _refuse(self, id_: Any, code: int, message: str) -> None:
        self._send(id=id_, error={'code': code, 'message': message})

    def _send(self, **message: Any) -> None:
        content = json.dumps({'jsonrpc': '2.0', **message}, separators=(',', ':')).encode()
        with self._writing, suppress(OSError):  # The end of the input will follow.
            self._writer.write(b'Content-Length: %d\r\n\r\n%b' % (len(content), content))
            self._writer.flush()
