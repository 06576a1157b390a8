"""What a person sees: on a terminal, in a pipe, and at the Tab key."""

import os
import re
import shlex
from contextlib import suppress

import pytest
from lxml import etree

from support.programs import REPOSITORY
from support.workspace import Workspace, finish


def on_terminal(workspace, *arguments, release='', **env):
    """Return the screen's text. The file `go` appears once that shows `release`."""
    reader, writer = os.openpty()
    env = {'TERM': 'xterm', 'COLUMNS': '120', 'NO_COLOR': '', **env}
    process = workspace.start(*arguments, stdout=writer, env=env)
    os.close(writer)
    seen = b''
    with suppress(OSError), open(reader, 'rb', buffering=0) as terminal:
        while chunk := terminal.read(4096):
            seen += chunk
            if release.encode() in seen:
                workspace.write('go', '')
    finish(process)
    return seen.decode()


def test_a_terminal_shows_a_bar_and_the_running_case(workspace):
    workspace.scripted('S.first', 'S.waiting await=go need=go')
    screen = on_terminal(workspace, 'run', '--mode', 'executable', release='waiting')
    assert re.search(r'\[=+ +\] 1/2', screen)
    assert '\x1b[1;32m2 passed' in screen


def test_no_color_holds(workspace):
    workspace.scripted('S.a fail')
    screen = on_terminal(workspace, 'run', NO_COLOR='1')
    assert 'FAIL' in screen
    assert not re.search(r'\x1b\[[0-9;]*m', screen)


def test_a_failure_shows_its_place_its_output_and_a_command_that_reruns_it(workspace):
    workspace.scripted('S.quiet print=hush', "S.it's%20bad print=clue%0A fail=wrong")
    answer = workspace.call('run')
    assert not re.search('\x1b|hush|quiet', answer.text)
    assert re.search(r'scripted\.cpp:\d+\n.*wrong.*output:\s+clue', answer.stdout, re.DOTALL)
    assert answer.stdout.count('FAIL [') == 2
    _, _, *words = shlex.split(re.search('rerun: (.*)', answer.stdout)[1])
    assert workspace.run(*words).statuses == {"S.it's bad": 'failed'}
    assert 'p/t::S.quiet | hush' in workspace.call('run', '--live-output').stdout


def test_the_verb_and_the_command_print_the_same(workspace):
    workspace.scripted('S.a', 'S.b')
    verb = Workspace(workspace.root, ('colcon', 'gtest-explore'))
    for arguments in ([], ['list', '--json', 'S.a'], ['typo'], ['run', '--mode', 'x'], ['--help']):
        assert verb.call(*arguments) == workspace.call(*arguments)


@pytest.mark.parametrize('command', [('gtest-explore',), ('colcon', 'gtest-explore')])
@pytest.mark.parametrize(
    ('typed', 'offered'),
    [
        ('run --packages-select a', {'arm'}),
        ('run arm/', {'arm/t::', 'arm/u::'}),
        ('debug arm/t::S.', {'S.one', 'S.two'}),
    ],
)
def test_tab_completes_packages_and_cached_ids(workspace, command, typed, offered):
    workspace.script('S.one', 'S.two')
    workspace.script('S.one', name='u')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)', package='arm')
    workspace.list()
    line, answers = f'{" ".join(command)} {typed}', workspace.root.parent / 'answers'
    env = {'_ARGCOMPLETE': '1', '_ARGCOMPLETE_STDOUT_FILENAME': str(answers)}
    env |= {'COMP_LINE': line, 'COMP_POINT': str(len(line)), '_ARGCOMPLETE_COMP_WORDBREAKS': ' :'}
    Workspace(workspace.root, command[:1]).call(env=env)
    assert set(answers.read_text().replace('\\', '').split()) == offered


@pytest.mark.parametrize('command', [('gtest-explore',), ('colcon', 'gtest-explore')])
def test_the_version_is_that_of_the_manifest(workspace, command):
    version = etree.parse(REPOSITORY / 'package.xml').findtext('version')
    workspace.command = command
    assert workspace.call('--version').stdout == f'gtest-explore {version}\n'


def test_a_failure_shows_before_its_process_ends_and_a_pass_is_corrected(workspace):
    workspace.scripted('S.bad fail=early', 'S.last await=go need=go')
    screen = on_terminal(workspace, 'run', release='early', NO_COLOR='1', TERM='dumb')
    assert (screen.count('early'), '1 passed, 1 failed' in screen) == (1, True)
    (workspace.root / 'go').unlink()
    workspace.script('S.a', 'exit await=go exit=3')
    workspace.install('scripted', name='t')
    screen = on_terminal(workspace, 'run', '-v', release='PASS', TERM='dumb')
    assert re.search(r'PASS .*FAIL [^\n]*S\.a \(it had seemed to pass\)', screen, re.DOTALL)


def test_the_same_failure_is_told_once_with_a_count(workspace):
    workspace.scripted(*(f'S.c{n} print=clue%0A fail=no%20map' for n in range(17)), 'S.good')
    printed = workspace.call('run').stdout
    assert (printed.count('no map'), printed.count('(as S.c0)')) == (1, 16)
    assert 'and 16 more cases with the same failure' in printed
    assert re.search(r'\d+ \| if \(verb == "fail"\)', printed)
    printed = workspace.call('run', 'S.c0', 'S.good', '--repeat', 30).stdout
    assert (printed.count('no map'), '(30 times)' in printed, 'good' in printed) == (
        1,
        True,
        False,
    )
