"""Reads gtest_explorer.yaml into plain data, keeping text as it was typed."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from gtest_explorer.errors import UsageError
from gtest_explorer.settings.validation import MAX_DEPTH, MAX_VALUES

# Everywhere else a scalar is text: YAML would turn 1.10 into 1.1, 010 into 8 and `on` into True.
_TYPED_KEYS = frozenset(
    {
        'cache_megabytes',
        'cluster_timeout',
        'concurrency',
        'discovery_timeout',
        'retries',
        'timeout',
    }
    | {'allow_stale', 'cache', 'ros_isolation', 'run_disabled', 'source_workspace'}
)
_FREE_MAPPINGS = ('env', 'source_map')


def parse_yaml(content: bytes, file: str) -> Any:
    try:
        loader = _Loader(content, file)
        root = loader.get_single_node()
        data = loader.convert(root, ()) if root else None
    except yaml.MarkedYAMLError as error:
        line = f':{error.problem_mark.line + 1}' if error.problem_mark else ''
        raise UsageError(
            f'{file}{line}: not valid YAML: {error.problem}. Indent with spaces, and put quotes '
            'around a value that starts with * or holds a colon or braces'
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise UsageError(f'{file}: not valid YAML: {reason}. Save it as UTF-8 text') from None
    return {} if data is None else data


class _Loader(yaml.SafeLoader):
    """Counts nodes as it parses, and again as it converts, since aliases multiply a small file."""

    def __init__(self, content: bytes, file: str) -> None:
        super().__init__(content)
        self._file = file
        self._depth = 0
        self._counts: Counter[str] = Counter()

    def compose_node(self, parent: Any, index: Any) -> Any:
        with self._counting('parsed'):
            return super().compose_node(parent, index)

    def convert(self, node: yaml.Node, path: tuple[str, ...]) -> Any:
        with self._counting('converted'):
            if isinstance(node, yaml.SequenceNode):
                return [self.convert(item, path) for item in node.value]
            if isinstance(node, yaml.MappingNode):
                return self._mapping(node, path)
        if node.tag.endswith(':null'):
            is_text = path[-1:] == ('args',) or (node.value == '' and path[-2:-1] == ('env',))
            return node.value if is_text else None
        if not _is_typed(path) or (node.style and _in_launch_properties(path)):  # type: ignore[attr-defined]
            return node.value
        # Where only a number or a switch can stand, quotes around it do not make it text.
        tag = self.resolve(yaml.ScalarNode, node.value, (True, False))  # type: ignore[no-untyped-call,unused-ignore]
        if not tag.endswith((':int', ':float', ':bool')):
            return node.value
        value = self.construct_object(yaml.ScalarNode(tag, node.value))  # type: ignore[no-untyped-call,unused-ignore]
        return node.value if isinstance(value, float) and not math.isfinite(value) else value

    def _mapping(self, node: yaml.MappingNode, path: tuple[str, ...]) -> Any:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            where = f'{self._file}:{key.start_mark.line + 1}'
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f'{where}: a key must be plain text')
            if key.value in own:
                raise UsageError(f'{where}: {key.value} is set twice; keep one')
            if not key.tag.endswith(':merge'):
                own[key.value] = self.convert(value, (*path, key.value))
                continue
            for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(base, yaml.MappingNode):
                    raise UsageError(f'{where}: << takes a mapping, or a list of them')
                merged = self.convert(base, path) | merged
        # A key with nothing after it, as when its items are commented out, is not set.
        keep_null = path[-1:] == ('env',) or _in_launch_properties((*path, ''))
        return {k: v for k, v in (merged | own).items() if v is not None or keep_null}

    @contextmanager
    def _counting(self, step: str) -> Iterator[None]:
        self._counts[step] += 1
        if self._depth > MAX_DEPTH:
            raise UsageError(f'{self._file}: nested deeper than the limit of {MAX_DEPTH} levels')
        if self._counts[step] > MAX_VALUES:
            raise UsageError(f'{self._file}: more than the limit of {MAX_VALUES} values')
        self._depth += 1
        yield
        self._depth -= 1


def _in_launch_properties(path: tuple[str, ...]) -> bool:
    return len(path) > 2 and path[0] == 'debug'


def _is_typed(path: tuple[str, ...]) -> bool:
    if _in_launch_properties(path):
        return True
    return bool(path) and path[-1] in _TYPED_KEYS and not set(path) & set(_FREE_MAPPINGS)
