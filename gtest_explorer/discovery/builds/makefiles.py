"""Reads the rules of a build that CMake generated for Make."""

import os
import re
from collections.abc import Iterator

from gtest_explorer.discovery.builds.rules import Rules, reachable
from gtest_explorer.expressions import expression

MAIN_FILE = 'CMakeFiles/Makefile.cmake'
_RULE = expression(r'^([^\s#.%$"][^:=\n]*|\.\.?/[^:=\n]*):(.*)$', re.MULTILINE)
_WORD = expression(r'(?:\\[ #]|\S)+')
_CONFIGURE_INPUTS = expression(
    r'^set\(CMAKE_MAKEFILE_DEPENDS$(.*?)^  \)', re.MULTILINE | re.DOTALL
)
_OBJECT_AND_DEPENDENCY_FILE = expression(r'^  "[^"]*" "([^"]+\.o)" "gcc" "([^"]+)"$', re.MULTILINE)


def read_rules(rules: Rules) -> None:
    rules.configured = MAIN_FILE
    for listed in _CONFIGURE_INPUTS.findall(rules.read(MAIN_FILE)):
        rules.configure_inputs += re.findall('"(.*)"', listed)
    order: dict[str, list[str]] = {}
    for goal, needed in _rules_in(rules.read('CMakeFiles/Makefile2')):
        order.setdefault(goal, []).extend(needed)
    default_goals = reachable(['all'], order)
    for goal in order:
        if goal.endswith('.dir/all'):
            _read_target(rules, goal.removesuffix('/all'), goal in default_goals)


def _read_target(rules: Rules, folder: str, is_default: bool) -> None:
    for output, inputs in _rules_in(rules.read(f'{folder}/build.make')):
        # CMake's other rules are phony, or make files such as main.s only on request.
        if not output.startswith(f'{folder}/') or output.endswith(('.o', '.gch')):
            rules.add(output, inputs)
        if f'{folder}/link.txt' in inputs and 'CMakeRelink.dir' not in output:
            rules.linked[output] = os.path.basename(folder).removesuffix('.dir'), ''
            rules.by_default.update([output] if is_default else [])
    objects = _OBJECT_AND_DEPENDENCY_FILE.findall(rules.read(f'{folder}/DependInfo.cmake'))
    # The compiler runs in the folder that holds CMakeFiles.
    cwd = os.path.dirname(os.path.dirname(folder))
    for object_, dependency_file in objects:
        if text := rules.read(dependency_file):
            first_rule = text.replace('\\\n', ' ').partition('\n')[0]
            headers = _words(first_rule.partition(': ')[2])
            rules.add(object_, (h if h[0] == '/' else os.path.join(cwd, h) for h in headers))
            rules.with_headers.add(object_)


def _rules_in(text: str) -> Iterator[tuple[str, list[str]]]:
    for outputs, inputs in _RULE.findall(text):
        for output in _words(outputs):
            yield output, _words(inputs)


def _words(text: str) -> list[str]:
    if '\\' not in text and '$' not in text:
        return text.split()
    words = _WORD.findall(text.replace('$(EQUALS)', '=').replace('$$', '$'))
    return [re.sub(r'\\([ #])', r'\1', word) for word in words]
