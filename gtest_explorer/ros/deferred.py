"""Services that answer later, so that no slow or waiting call occupies the executor."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from gtest_explorer.ros import qos

_Before = TypeVar('_Before')
_After = TypeVar('_After')


def serve(
    node: Any,
    type_: Any,
    name: str,
    handle: Callable[[Any], Any],
    refuse: Callable[[Exception], Any],
) -> None:
    """Create a service whose handler may answer later.

    `handle` takes the request, and returns a response or a Future of one. If either raises,
    `refuse` turns the exception into the response.
    """

    def callback(request: Any, _: Any) -> Any:
        try:
            return handle(request)
        except Exception as error:
            return refuse(error)

    service = node.create_service(type_, name, callback, qos_profile=qos.SERVICES)
    send = service.send_response

    def send_when_ready(response: Any, header: Any) -> None:
        if isinstance(response, Future):
            response.add_done_callback(
                lambda done: send_when_ready(_response_from(done, refuse), header)
            )
            return
        try:
            send(response, header)
        except Exception as error:  # The caller has gone, which is no reason to stop serving.
            node.get_logger().warning(f'could not answer {name}: {error}')

    # Every rclpy executor hands the callback's value to this method. Coroutines would do the
    # same job, but how executors resume them differs between distributions.
    service.send_response = send_when_ready


def then(
    future: 'Future[_Before]', work: Callable[[_Before], _After], pool: Executor | None = None
) -> 'Future[_After]':
    """Return a future of `work` applied to the result of `future`. Exceptions pass through.

    `work` runs in `pool`, or else on the thread that completed `future`.
    """
    result: Future[_After] = Future()

    def finish() -> None:
        try:
            result.set_result(work(future.result()))
        except Exception as error:
            result.set_exception(error)

    future.add_done_callback(lambda _: pool.submit(finish) if pool else finish())
    return result


def _response_from(done: 'Future[Any]', refuse: Callable[[Exception], Any]) -> Any:
    """Return a finished future's result, or the refusal for its exception."""
    try:
        return done.result()
    except Exception as error:
        return refuse(error)
