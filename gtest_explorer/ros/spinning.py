"""Nodes with executors of their own, for the server, its clients and the panels."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from gtest_explorer.errors import UsageError
from gtest_explorer.system.threads import start_thread


@contextmanager
def own_node(
    name: str, arguments: Sequence[str] = (), context: Any = None, **options: Any
) -> Iterator[tuple[Any, Any]]:
    """Yield a node and its executor, in `context` or a new one. Signals stay with the caller."""
    with ExitStack() as stack:
        try:
            if context is None:
                context, no_handlers = Context(), SignalHandlerOptions.NO
                rclpy.init(args=[*arguments], context=context, signal_handler_options=no_handlers)
                stack.callback(context.try_shutdown)
            node = rclpy.create_node(name, context=context, **options)
        except RuntimeError as error:
            raise UsageError(f'ROS cannot start: {error}') from None
        stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        stack.callback(executor.shutdown)
        yield node, executor


@contextmanager
def spinning_node(name: str, context: Any = None) -> Iterator[Any]:
    """Yield a node that a background thread spins."""
    stop = threading.Event()
    options = {
        'start_parameter_services': False,
        'enable_rosout': False,
        'use_global_arguments': False,
    }
    with own_node(name, (), context, **options) as (node, executor):

        def spin() -> None:
            while not stop.is_set() and node.context.ok():
                try:
                    executor.spin_once(timeout_sec=0.5)
                except InvalidHandle:
                    pass  # On Humble, another thread has just destroyed a subscription or client.
                except Exception:
                    if node.context.ok():
                        raise

        thread = start_thread(spin, 'ros')
        try:
            yield node
        finally:
            stop.set()
            executor.wake()
            thread.join()
