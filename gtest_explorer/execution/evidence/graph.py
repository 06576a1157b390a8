"""Says what in a ROS graph could make a test wait for ever."""

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# Every node may listen here, whether or not anyone speaks.
_OPTIONAL_TOPICS = ('/parameter_events', '/rosout')
_PROVIDERS = {'subscriber': 'publisher', 'client': 'server', 'action client': 'action server'}
_NOUNS = {'subscriber': 'topic', 'client': 'service', 'action client': 'action'}
# For each policy, the offer and the request that do not match.
_TOO_WEAK = {
    'reliability': ('best_effort', 'reliable'),
    'durability': ('volatile', 'transient_local'),
    'liveliness': ('automatic', 'manual_by_topic'),
}
# Middlewares give 0, or a number from here on, for no limit.
_FOR_EVER = 2**31 - 1


class Endpoint(NamedTuple):
    role: str
    name: str
    type: str
    node: str
    qos: Mapping[str, Any]


class Graph(NamedTuple):
    nodes: Sequence[str]
    endpoints: Sequence[Endpoint]

    @classmethod
    def of(cls, answer: Any) -> 'Graph':
        """Take what inside/look_at_graph.py has written, without the inner parts of actions."""
        endpoints = (Endpoint(**each) for each in answer['endpoints'])
        return cls(answer['nodes'], [each for each in endpoints if '/_action/' not in each.name])

    def faults(self) -> list[str]:
        """Return a sentence for each, the mismatches first, since they are never meant."""
        users = [
            e for e in self.endpoints if e.role in _PROVIDERS and e.name not in _OPTIONAL_TOPICS
        ]
        twins = (f'{n} nodes are named {name}' for name, n in Counter(self.nodes).items() if n > 1)
        mismatches = (text for each in users for text in self._mismatches(each))
        return list(dict.fromkeys((*mismatches, *filter(None, map(self._lack, users)), *twins)))

    def __str__(self) -> str:
        lines = [f'node {each}' for each in self.nodes]
        for role, name, type_, node, qos in sorted(self.endpoints, key=lambda e: (e.name, e.role)):
            policies = ''.join(f', {policy} {_shown(value)}' for policy, value in qos.items())
            lines.append(f'{name} [{type_}]: {role} {node}{policies}')
        return '\n'.join(lines) + '\n'

    def _providers(self, user: Endpoint) -> list[Endpoint]:
        return [each for each in self.endpoints if each.role == _PROVIDERS[user.role]]

    def _mismatches(self, user: Endpoint) -> Iterator[str]:
        for other in (each for each in self._providers(user) if each.name == user.name):
            pairs = [('type', other.type, user.type)] * (other.type != user.type)
            for what, offer, request in pairs or _unmet(other.qos, user.qos):
                yield (
                    f'on the {_NOUNS[user.role]} {user.name}, the {what} does not match: the '
                    f'{other.role} {other.node} has {offer}, and the {user.role} {user.node} '
                    f'needs {request}'
                )

    def _lack(self, user: Endpoint) -> str:
        providers = self._providers(user)
        if any(each.name == user.name for each in providers):
            return ''
        names = sorted({each.name for each in providers if each.type == user.type})
        near = difflib.get_close_matches(user.name, names, n=1)
        return (
            f'the {_NOUNS[user.role]} {user.name} has the {user.role} {user.node}, but no '
            f'{_PROVIDERS[user.role]}' + ''.join(f'; there is one on {each}' for each in near)
        )


def _unmet(offered: Mapping[str, Any], requested: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Return each QoS policy that keeps the two apart, with its two values."""
    unmet = [n for n, pair in _TOO_WEAK.items() if (offered.get(n), requested.get(n)) == pair]
    unmet += (
        name
        for name in ('deadline', 'lease')
        if _limit(offered.get(name, 0)) > _limit(requested.get(name, 0))
    )
    return [(f'QoS policy {n}', _shown(offered[n]), _shown(requested[n])) for n in unmet]


def _limit(seconds: float) -> float:
    return min(seconds or _FOR_EVER, _FOR_EVER)


def _shown(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return 'none' if _limit(value) == _FOR_EVER else f'{value:g} s'
