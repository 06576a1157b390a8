"""Reads gtest_explorer.yaml into plain data, keeping text as it was typed."""

import math
from typing import Any

import yaml

from gtest_explorer.errors import UsageError
from gtest_explorer.settings.validation import MAX_DEPTH, MAX_VALUES

# Everywhere else a scalar is text: YAML would turn 1.10 into 1.1, 010 into 8 and `on` into True.
_TYPED_KEYS = frozenset(
    {'concurrency', 'discovery_timeout', 'retries', 'timeout'}
    | {'ros_isolation', 'run_disabled', 'source_workspace'}
)
_FREE_MAPPINGS = ('env', 'source_map')


def parse_yaml(content: bytes, file: str) -> Any:
    try:
        _check_size(content, file)
        loader = yaml.SafeLoader(content)
        root = loader.get_single_node()
        data = _Converter(loader, file).convert(root, ()) if root else None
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


def _check_size(content: bytes, file: str) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(content, yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(file, depth, count)


def _check_limits(file: str, depth: int, count: int) -> None:
    if depth > MAX_DEPTH:
        raise UsageError(f'{file}: nested deeper than the limit of {MAX_DEPTH} levels')
    if count > MAX_VALUES:
        raise UsageError(f'{file}: more than the limit of {MAX_VALUES} values')


class _Converter:
    def __init__(self, loader: yaml.SafeLoader, file: str) -> None:
        self._loader = loader
        self._file = file
        self._count = 0

    def convert(self, node: yaml.Node, path: tuple[str, ...], depth: int = 0) -> Any:
        # Counted again here, because aliases can multiply a small file.
        self._count += 1
        _check_limits(self._file, depth, self._count)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, path, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if node.tag.endswith(':null'):
            return (
                node.value
                if path[-1:] == ('args',) or (node.value == '' and _in_env(path))
                else None
            )
        if _is_typed(path) and not _in_launch_properties(path):
            # Here, quotes around a number cannot mean text.
            unquoted = self._loader.resolve(yaml.ScalarNode, node.value, (True, False))  # type: ignore[no-untyped-call,unused-ignore]
            node = yaml.ScalarNode(unquoted, node.value)
        if _is_typed(path) and node.tag.endswith((':int', ':float', ':bool')):
            value = self._loader.construct_object(node)  # type: ignore[no-untyped-call,unused-ignore]
            return node.value if isinstance(value, float) and not math.isfinite(value) else value
        return node.value

    def _mapping(self, node: yaml.MappingNode, path: tuple[str, ...], depth: int) -> Any:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            where = f'{self._file}:{key.start_mark.line + 1}'
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f'{where}: a key must be plain text')
            if key.value in own:
                raise UsageError(f'{where}: {key.value} is set twice; keep one')
            if key.tag.endswith(':merge'):
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(base, yaml.MappingNode):
                        raise UsageError(f'{where}: << takes a mapping, or a list of them')
                    merged = {**self.convert(base, path, depth), **merged}
            else:
                own[key.value] = self.convert(value, (*path, key.value), depth)
        # A key with nothing after it, as when its items are commented out, is not set.
        keep_null = path[-1:] == ('env',) or _in_launch_properties((*path, ''))
        return {k: v for k, v in {**merged, **own}.items() if v is not None or keep_null}


def _in_env(path: tuple[str, ...]) -> bool:
    return path[-2:-1] == ('env',)


def _in_launch_properties(path: tuple[str, ...]) -> bool:
    return len(path) > 2 and path[0] == 'debug'


def _is_typed(path: tuple[str, ...]) -> bool:
    if _in_launch_properties(path):
        return True
    return bool(path) and path[-1] in _TYPED_KEYS and not set(path) & set(_FREE_MAPPINGS)
