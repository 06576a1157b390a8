"""Listens to every topic of its ROS domain. After SIGINT, it writes the last messages as MCAP."""

import importlib
import re
import signal
import sys
import time
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from ament_index_python import get_package_share_directory
from mcap.writer import CompressionType, Writer
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

_MOST_BYTES = 20 * 1024 * 1024
# What a message takes in the file besides its content.
_OVERHEAD = 50
_FIELD = re.compile(r'^\s*(?:(\w+)/)?([A-Z]\w*)(?:\[[^\]]*\])?\s+\w', re.MULTILINE)
_SEPARATOR = '=' * 80


class _Recorder:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._types: dict[str, str] = {}
        self._messages: deque[tuple[str, int, bytes]] = deque()
        self._size = 0

    def subscribe_to_new_topics(self) -> None:
        for topic, _ in self._node.get_topic_names_and_types():
            offers = [] if topic in self._types else self._node.get_publishers_info_by_topic(topic)
            if offers:
                self._types[topic] = type_ = offers[0].topic_type
                # A type that only a C++ test knows cannot be subscribed to from Python.
                with suppress(ImportError, AttributeError):
                    module, _, name = type_.replace('/', '.').rpartition('.')
                    class_ = getattr(importlib.import_module(module), name)
                    take = partial(self._take, topic)
                    self._node.create_subscription(class_, topic, take, _met_by(offers), raw=True)

    def write(self, file: str) -> None:
        with open(file, 'wb') as stream:
            writer = Writer(stream, compression=CompressionType.NONE)
            writer.start(profile='ros2', library='gtest_explorer')
            channels = {}
            for topic in dict.fromkeys(each[0] for each in self._messages):
                type_ = self._types[topic]
                schema = writer.register_schema(type_, 'ros2msg', _definition(type_).encode())
                metadata = {'offered_qos_profiles': ''}
                channels[topic] = writer.register_channel(topic, 'cdr', schema, metadata)
            for topic, nanoseconds, content in self._messages:
                writer.add_message(channels[topic], nanoseconds, content, nanoseconds)
            writer.finish()

    def _take(self, topic: str, content: bytes) -> None:
        self._messages.append((topic, time.time_ns(), content))
        self._size += len(content) + _OVERHEAD
        while self._size > _MOST_BYTES:
            self._size -= len(self._messages.popleft()[2]) + _OVERHEAD


def _met_by(offers: list[Any]) -> Any:
    """Return the strongest QoS that all those publishers can serve."""
    reliable, lasting = ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL
    is_reliable = all(each.qos_profile.reliability == reliable for each in offers)
    is_lasting = all(each.qos_profile.durability == lasting for each in offers)
    return QoSProfile(
        depth=1000,
        reliability=reliable if is_reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=lasting if is_lasting else DurabilityPolicy.VOLATILE,
    )


def _definition(type_: str) -> str:
    """Return the message's file, and those of the types in it, as rosbag2 joins them."""
    package, *_, name = type_.split('/')
    pending, texts = [(package, name)], {}
    while pending:
        if (key := pending.pop(0)) not in texts:
            file = Path(get_package_share_directory(key[0]), 'msg', f'{key[1]}.msg')
            texts[key] = text = file.read_text(encoding='utf-8') if file.exists() else ''
            pending += ((other or key[0], used) for other, used in _FIELD.findall(text))
    (_, own), *others = texts.items()
    return own + ''.join(f'\n{_SEPARATOR}\nMSG: {p}/{n}\n{text}' for (p, n), text in others)


def main(file: str) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        '_gtest_explorer', enable_rosout=False, start_parameter_services=False
    )
    for publisher in list(node.publishers):
        node.destroy_publisher(publisher)
    recorder, executor = _Recorder(node), SingleThreadedExecutor()
    executor.add_node(node)
    node.create_timer(0.02, recorder.subscribe_to_new_topics)
    print('recording', flush=True)
    while not signals:
        executor.spin_once(0.05)
    if signals[0] == signal.SIGINT:
        deadline = time.monotonic() + 0.1
        while time.monotonic() < deadline:
            executor.spin_once(0.02)
        recorder.write(file)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == '__main__':
    main(sys.argv[1])
