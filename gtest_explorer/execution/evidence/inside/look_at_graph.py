"""Writes the nodes, topics, services and actions of its ROS domain to a file, as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import rclpy
import rclpy.action

_OURS = '_gtest_explorer'
_LEAST_SECONDS, _QUIET_SECONDS, _MOST_SECONDS = 1.0, 0.4, 3.0


def _endpoint(role: str, topic: str, info: Any) -> dict[str, Any]:
    qos = info.qos_profile
    policies = {
        n: getattr(qos, n).name.lower() for n in ('reliability', 'durability', 'liveliness')
    }
    policies |= {
        'deadline': qos.deadline.nanoseconds / 1e9,
        'lease': qos.liveliness_lease_duration.nanoseconds / 1e9,
    }
    node = f'{info.node_namespace.rstrip("/")}/{info.node_name}'
    return {'role': role, 'name': topic, 'type': info.topic_type, 'node': node, 'qos': policies}


def _graph(node: Any) -> dict[str, Any]:
    endpoints = [
        _endpoint(role, topic, info)
        for topic, _ in node.get_topic_names_and_types()
        for role, infos in (
            ('publisher', node.get_publishers_info_by_topic(topic)),
            ('subscriber', node.get_subscriptions_info_by_topic(topic)),
        )
        for info in infos
        if not info.node_name.startswith(_OURS)
    ]
    names = [n for n in node.get_node_names_and_namespaces() if not n[0].startswith(_OURS)]
    nodes = [f'{space.rstrip("/")}/{name}' for name, space in names]
    for full_name, place in dict(zip(nodes, names, strict=True)).items():
        for role, found in (
            ('server', node.get_service_names_and_types_by_node(*place)),
            ('client', node.get_client_names_and_types_by_node(*place)),
            (
                'action server',
                rclpy.action.get_action_server_names_and_types_by_node(node, *place),
            ),
            (
                'action client',
                rclpy.action.get_action_client_names_and_types_by_node(node, *place),
            ),
        ):
            endpoints += (
                {'role': role, 'name': name, 'type': type_, 'node': full_name, 'qos': {}}
                for name, types in found
                for type_ in types
            )
    return {'nodes': sorted(nodes), 'endpoints': sorted(endpoints, key=str)}


def main(answer_file: str) -> None:
    rclpy.init(args=[])
    node = rclpy.create_node(_OURS, enable_rosout=False, start_parameter_services=False)
    began = changed = time.monotonic()
    graph: dict[str, Any] = {}
    while (now := time.monotonic()) < began + _MOST_SECONDS:
        if (newer := _graph(node)) != graph:
            graph, changed = newer, now
        if graph['nodes'] and now > max(began + _LEAST_SECONDS, changed + _QUIET_SECONDS):
            break
        time.sleep(0.1)
    Path(answer_file).write_text(json.dumps(graph))
    node.destroy_node()
    rclpy.shutdown()


if __name__ == '__main__':
    main(sys.argv[1])
