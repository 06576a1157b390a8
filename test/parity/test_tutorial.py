"""Runs the commands of the tutorial, which must print the lines that it and the README show."""

import re
import shutil
import signal
import subprocess

from support.programs import REPOSITORY
from support.workspace import Workspace, finish


def steps_in(page):
    """Yield each command with the lines below it."""
    for block in re.findall(r'```console\n(.*?)```', (REPOSITORY / page).read_text(), re.DOTALL):
        for step in re.split(r'^\$ ', block, flags=re.MULTILINE)[1:]:
            command, *shown = without_times(step).splitlines()
            yield command, shown


def without_times(text):
    return re.sub(r'\[ *[\d.]+s]|saved [\d.]+ s', 'TIME', text)


def printed_by(command, workspace):
    process = workspace.start(f'exec {command}', stderr=subprocess.STDOUT)
    if '--watch' not in command:
        return finish(process).stdout
    lines = []
    while (line := process.stdout.readline()) and not line.startswith('Waiting for a saved'):
        lines.append(line)
    process.send_signal(signal.SIGINT)
    finish(process)
    return ''.join(lines)


def test_the_tutorial(tmp_path):
    built = shutil.ignore_patterns('build', 'install', 'log')
    shutil.copytree(REPOSITORY / 'examples', tmp_path / 'examples', ignore=built)
    workspace, seen = Workspace(tmp_path / 'examples', ('bash', '-c')), {}
    for command, shown in steps_in('docs/tutorial.md'):
        seen[command] = without_times(printed_by(command, workspace)).splitlines()
        assert set(shown) <= set(seen[command]), '\n'.join([command, *seen[command]])
    ((command, shown),) = steps_in('README.md')
    assert set(shown) <= set(seen[command])
