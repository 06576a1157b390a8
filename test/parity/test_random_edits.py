"""After any edit, a warm explorer with its result cache agrees with a cold one and colcon."""

import os
import random
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.c_projects import shell

CMAKE = """cmake_minimum_required(VERSION 3.22)
project({name} NONE)
install(DIRECTORY data DESTINATION share/{name} USE_SOURCE_PERMISSIONS)
set(limit "${{CMAKE_SOURCE_DIR}}/../common/limit")
add_custom_command(OUTPUT made COMMAND cp "${{limit}}" made DEPENDS "${{limit}}")
add_custom_target(make_it ALL DEPENDS made)
enable_testing()
add_test(installed sh -c "! grep -r bad '${{CMAKE_INSTALL_PREFIX}}/share/{name}/data'")
add_test(generated sh -c "! grep bad made")
add_test(source sh -c "cd '${{CMAKE_SOURCE_DIR}}/data'; test -x a && ! grep bad ../link")
add_test(variable sh -c "printenv MAP | grep good")
"""
FLAGS = ('--changed', '--cache')


def edit_at_random(workspace, rng):
    folder = workspace.root / 'src' / rng.choice(['arm', 'leg'])
    one, other = rng.sample([folder / 'data' / name for name in 'abc'], 2)
    text = rng.choice(['good', 'bad']) + 'x' * rng.randrange(99)
    kind = rng.choice(['edit', 'add', 'delete', 'rename', 'chmod', 'relink', 'variable', 'common'])
    if kind == 'variable':
        os.environ['MAP'] = text
    elif kind == 'common':
        workspace.write('src/common/limit', text)
    elif kind == 'relink':
        (folder / 'link').unlink()
        (folder / 'link').symlink_to(f'data/{one.name}')
    elif kind in ('edit', 'add') or not one.exists():
        one.write_text(text)
    elif kind == 'chmod':
        one.chmod(one.stat().st_mode ^ 0o100)
    else:
        one.unlink() if kind == 'delete' else one.rename(other)
    return kind


def failed(answer):
    results = answer.events('case_finished')
    return {each['id'].partition('::')[0] for each in results if each['status'] != 'passed'}


def failed_under_colcon(workspace):
    colcon = ['colcon', 'test', '--executor', 'sequential', '--event-handlers', 'console_direct+']
    said = subprocess.run(colcon, cwd=workspace.root, capture_output=True, text=True).stdout
    parts = re.split(r'Starting >>> (\w+)', said)[1:]
    return {
        f'{package}/{name}'
        for package, text in zip(parts[::2], parts[1::2], strict=True)
        for name in re.findall(r'\d - (\w+) \(Failed\)', text)
    }


@contextmanager
def copied_outputs(workspace):
    """Let colcon work on copies, so that the explorer's next build still rests on its evidence."""
    pairs = [
        (workspace.root / name, workspace.root.parent / name) for name in ('build', 'install')
    ]
    for folder, kept in pairs:
        shutil.copytree(folder.rename(kept), folder, symlinks=True)
    yield
    for folder, kept in pairs:
        shutil.rmtree(folder)
        kept.rename(folder)


def installed(workspace):
    files = workspace.root.glob('install/*/share/*/data/*')
    return {each: (each.read_text(), each.stat().st_mode) for each in files}


@pytest.mark.parametrize(('seed', 'observe', 'edits'), [(1, '1', 8), (2, '1', 8), (3, '0', 4)])
def test_random_edits(workspace, monkeypatch, tmp_path, seed, observe, edits):
    monkeypatch.setenv('GTEST_EXPLORER_OBSERVE', observe)
    monkeypatch.setenv('MAP', 'good')
    workspace.write('src/common/limit', 'good')
    for name in ('arm', 'leg'):
        workspace.write(f'src/{name}/CMakeLists.txt', CMAKE.format(name=name))
        workspace.write(f'src/{name}/data/a', 'good').chmod(0o755)
        (workspace.root / f'src/{name}/link').symlink_to('data/a')
    shell(workspace, 'colcon build')
    assert workspace.run('--build', '--changed').code == 0
    rng, cold, replays = random.Random(seed), tmp_path / 'cold', 0
    for _ in range(edits):
        kind = edit_at_random(workspace, rng)
        warm, ours = failed(workspace.run('--build', rng.choice(FLAGS))), installed(workspace)
        replayed = workspace.run('--cache')
        assert failed(replayed) == warm, kind
        replays += replayed.events('run_finished')[0]['cached']
        shutil.rmtree(cold, ignore_errors=True)
        afresh = workspace.run(env={'XDG_CACHE_HOME': str(cold), 'XDG_STATE_HOME': str(cold)})
        with copied_outputs(workspace):
            shell(workspace, 'colcon build')
            expected = failed_under_colcon(workspace), installed(workspace)
        assert (warm, ours) == (failed(afresh), ours) == expected, kind
    assert bool(replays) == (observe == '1')
