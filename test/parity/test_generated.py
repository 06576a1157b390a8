"""Projects that mix registration styles, properties and outcomes, made from seeds."""

import os
import random

import pytest
from peers import assert_always_agrees, ctest

from support.workspace import discovered

SEEDS = range(int(os.environ.get('PARITY_SEEDS', '16')))
GOOD_STEPS = ('', '', '', 'skip', 'print=noise', 'set=x', 'sleep=20')
BAD_STEPS = ('fail', 'fatal', 'crash', 'abort', 'exit=3', 'if=x fail', 'unless=x fail')
MAINS = (
    *([''] * 4),
    'before_init set=ignore_arguments',
    'before_init locale',
    'main no_xml',
    'main output=xml:own.xml',
)
PROPERTIES = ('RESOURCE_LOCK port', 'RUN_SERIAL ON', 'PROCESSORS 2', 'LABELS slow', 'TIMEOUT 50')


def add_program(workspace, dice, name, odds_of_bad):
    """Write a program. Return its CMake code, and the cases whose verdict a rule overrules."""
    cases = [f'{name}.c{n}' for n in range(dice.randint(1, 4))]
    steps = [dice.choice(BAD_STEPS if dice.random() < odds_of_bad else GOOD_STEPS) for _ in cases]
    properties = ' '.join(dice.sample(PROPERTIES, dice.randint(1, 2)))
    style = dice.choice(['whole', 'whole', 'discovered', 'filters', 'env', 'shell', 'inverted'])
    main = '' if style in ('discovered', 'filters') else dice.choice(MAINS)
    if style == 'inverted':
        steps, properties = ['fail' if dice.random() > odds_of_bad else ''], 'WILL_FAIL ON'
    lines = (f'{case} log {step}' for case, step in zip(cases, steps, strict=False))
    workspace.script(*filter(None, [main]), *lines, name=name)
    if style == 'discovered':
        return discovered(name, f'PROPERTIES {properties}'), []
    program = f'${{BIN}}/{name}'
    commands = {
        'filters': [f'{program} --gtest_filter={sign}{cases[0]}' for sign in ('', '-')],
        'env': [f'${{CMAKE_COMMAND}} -E env ROBOT=1 {program}'],
        'shell': [f'sh -c "{program}"'],
    }.get(style, [program])
    cmake = ''.join(
        f'add_test({name}{n} {command})\nset_tests_properties({name}{n} PROPERTIES {properties})\n'
        for n, command in enumerate(commands)
    )
    return cmake, cases if style == 'inverted' else []


@pytest.mark.parametrize('seed', SEEDS)
def test_a_generated_project_gets_the_verdicts_of_ctest(workspace, seed):
    dice = random.Random(seed)
    # One failure decides the exit code, so half the projects have few or none.
    odds_of_bad = dice.choice([0, 0.05, 0.2, 0.5])
    programs = [add_program(workspace, dice, name, odds_of_bad) for name in 'ABCD']
    workspace.cmake(''.join(cmake for cmake, _ in programs))
    overruled = [case for _, cases in programs for case in cases]
    assert_always_agrees(workspace, ctest(workspace), overruled=overruled)
