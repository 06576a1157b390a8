"""The observer and the memo, on real processes."""

import os
import socket
import subprocess
import sys
import time

import pytest

from gtest_explorer.inputs.memo import Answer, Memo, has_changed
from gtest_explorer.inputs.sharing import Footprint
from gtest_explorer.system.accesses import encoded, records_in
from gtest_explorer.system.observer import observe
from gtest_explorer.system.observing import observing


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / 'work').mkdir()
    for name in ('data', 'other', 'listed/a'):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    (folder / 'link').symlink_to('data')
    (folder / 'tool').write_text('#!/bin/sh\n')
    (folder / 'tool').chmod(0o755)
    time.sleep(0.05)  # Past the clock's tick.
    return folder


def shell(folder, line):
    return lambda: subprocess.run(line, shell=True, cwd=folder, capture_output=True).stdout


@pytest.mark.parametrize(
    ('line', 'edit'),
    [
        ('cat data', 'echo x >>data'),
        ('sh -c "(cd listed; cat ../data)"', 'rm data'),
        ('test -e missing', 'touch missing'),
        ('test -x data', 'chmod +x data'),
        ('ls listed', 'touch listed/b'),
        ('cat link', 'ln -sf other link'),
        ('readlink link', 'ln -sf ./data link'),
        ('./tool', 'echo >>tool'),
        ('mv data moved; mv moved data; cat other', 'cp data other'),
    ],
)
def test_a_change_to_what_a_process_tree_used_is_noticed(folder, line, edit):
    _, seen = observe(shell(folder, line))
    shell(folder, 'touch unrelated')()
    assert not seen.why_incomplete
    assert (has_changed(seen.inputs), seen.changes_own_input) == (False, line.startswith('mv'))
    shell(folder, edit)()
    assert has_changed(seen.inputs)


def test_a_static_program_is_seen(workspace):
    workspace.install('scripted', '-static', name='t')
    workspace.script('S.a need=limits')
    _, seen = observe(shell(workspace.root, 'bin/t'))
    paths = {each.path for each in records_in(seen.inputs)}
    assert {f'{workspace.root}/bin/t.cases', f'{workspace.root}/limits'} <= paths


@pytest.mark.parametrize(
    ('code', 'shared'),
    [
        ('open(tempfile.mkdtemp() + "/a", "w"); tempfile.mkstemp(); open(os.devnull, "w")', ''),
        (
            's=socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname())',
            '',
        ),
        ('open("data", "a")', 'it writes {}/data'),
        ('os.mkdir("new", 0o700)', 'it writes {}/new'),
        ('os.rename("data", "other")', 'it writes {}/data'),
        ('socket.socket().connect_ex(("127.0.0.1", PORT))', 'it reaches TCP 127.0.0.1:PORT'),
        ('socket.socket(socket.AF_UNIX).bind("bus")', 'it binds UNIX {}/bus'),
    ],
)
def test_what_a_process_shares_is_named(folder, code, shared):
    with socket.socket() as ours:
        # Below the ephemeral range, as a test's own servers never are.
        port = next(n for n in range(20_000, 21_000) if can_bind(ours, n))
        script = f'import os, socket, tempfile; {code}'.replace('PORT', str(port))
        _, seen = observe(
            lambda: subprocess.run([sys.executable, '-c', script], cwd=folder, check=True),
            with_reads=False,
        )
    assert Footprint(seen, os.environ, None).shares == shared.format(folder).replace(
        'PORT', str(port)
    )


def can_bind(holder, port):
    try:
        holder.bind(('127.0.0.1', port))
    except OSError:
        return False
    return True


def recall(folder, line):
    memo = Memo(str(folder))
    return memo.recall((line,), lambda: Answer(shell(folder, line)()))


def test_an_answer_is_remembered_until_an_input_changes(folder):
    assert [recall(folder, 'cat data').was_remembered for _ in range(2)] == [False, True]
    (folder / 'data').write_text('atad')
    assert recall(folder, 'cat data').value == b'atad'


@pytest.mark.parametrize('line', ['cat data; echo x >>data', 'cat /proc/uptime'])
def test_work_that_may_answer_otherwise_next_time_is_not_remembered(folder, line):
    assert not any(recall(folder, line).was_remembered for _ in range(3))


def test_a_file_that_changes_while_or_just_before_it_is_read_is_not_remembered(folder):
    editor = subprocess.Popen(
        'read go; echo x >>data; echo', shell=True, cwd=folder, stdin=-1, stdout=-1
    )

    def read_and_let_it_change():
        text = (folder / 'data').read_text()
        editor.communicate(b'\n')
        return Answer(text)

    memo = Memo(str(folder))
    assert memo.recall(('key',), read_and_let_it_change).value == 'data'
    assert memo.recall(('key',), lambda: Answer('again')).value == 'again'
    (folder / 'other').write_text('fresh')
    (record,) = records_in(observe((folder / 'other').read_bytes)[1].inputs)
    assert has_changed(encoded([record])) == record.is_recent


def test_each_child_of_a_build_tool_is_a_group_of_its_own(folder):
    script = 'import subprocess as s; s.run("cat ../data | cat", shell=True, cwd="listed")'
    script += '; open("other")'
    with observing(
        lambda: subprocess.Popen([sys.executable, '-c', script], cwd=folder), private=()
    ) as (process, later):
        process.wait()
    seen = later.result()
    own, childs = (
        {os.path.normpath(r.path) for r in records_in(each.inputs)}
        for each in (seen, seen.groups[f'{folder}/listed'])
    )
    assert (f'{folder}/data' in childs - own, f'{folder}/other' in own - childs) == (True, True)


def test_work_that_runs_a_setuid_program_is_done_unobserved(folder):
    shell(folder, 'cp "$(command -v grep)" privileged; chmod u+s privileged')()
    line = './privileged NoNewPrivs /proc/self/status'
    assert [recall(folder, line).value for _ in range(2)] == [shell(folder, line)()] * 2


def test_a_file_that_is_written_again_alike_has_not_changed(folder):
    recall(folder, 'cat data')
    shell(folder, 'cp data copy; mv copy data')()
    assert recall(folder, 'cat data').was_remembered
    shell(folder, 'chmod +x data')()
    assert not recall(folder, 'cat data').was_remembered
