"""Runs real CTest and colcon test, and checks that the explorer agrees with them."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from lxml import etree

_MARKER = re.compile(r'\[ +(RUN|OK|FAILED|SKIPPED) +\] (\w+\.\w+)')
_VERDICTS = {'SKIPPED': 'skipped', 'OK': 'passed', 'FAILED': 'bad'}


@dataclass
class Reference:
    """What the peer saw."""

    is_green: bool
    # By `Suite.Case`, for the cases that it started.
    verdicts: dict = field(default_factory=dict)
    # The lines that the `log` steps wrote.
    log: list = field(default_factory=list)


def ctest(workspace, build='build'):
    report = workspace.root / 'ctest.xml'
    command = ['ctest', '--test-dir', build, '--output-junit', report]
    process = subprocess.run(command, cwd=workspace.root, capture_output=True, timeout=120)
    outputs = etree.parse(report).xpath('//system-out/text()') if report.exists() else []
    return Reference(process.returncode == 0, _verdicts(outputs), take_logs(workspace))


def colcon_test(workspace):
    command = ['colcon', 'test', '--return-code-on-test-failure', '--executor', 'sequential']
    process = subprocess.run(command, cwd=workspace.root, capture_output=True, timeout=120)
    logs = workspace.root.glob('*/*/Testing/Temporary/LastTest_*.log')
    outputs = [file.read_text() for file in logs]
    assert outputs, process.stderr
    return Reference(process.returncode == 0, _verdicts(outputs), take_logs(workspace))


def take_logs(workspace):
    """Return what the `log` steps wrote in any folder, and remove it for the next run."""
    files = sorted(workspace.root.rglob('log.txt'))
    lines = [line for file in files for line in file.read_text().splitlines()]
    for file in files:
        file.unlink()
    return lines


def assert_agrees(workspace, reference, *arguments, overruled=()):
    """Run the explorer, and compare. A CTest rule overrules the markers of the cases named."""
    answer = workspace.run(*arguments)
    assert answer.code == (0 if reference.is_green else 1), answer.text
    ours = _worst(
        (each['id'].partition('::')[2], each['status']) for each in answer.events('case_finished')
    )
    theirs = {n: v for n, v in reference.verdicts.items() if n not in overruled}
    assert {name: ours.get(name) for name in theirs} == theirs, answer.text
    log = take_logs(workspace)
    if 'registered' in arguments:
        assert log == reference.log
    elif reference.is_green and not answer.events('case_retrying'):
        assert Counter(log) == Counter(reference.log)
    return answer


def assert_always_agrees(workspace, reference, **options):
    """Compare `auto` with no history and with one, and then `registered`."""
    for arguments in (['-j', 3], ['-j', 3], ['--mode', 'registered', '-j', 3]):
        answer = assert_agrees(workspace, reference, *arguments, **options)
    return answer


def _verdicts(outputs):
    seen = []
    for output in outputs:
        running = None
        for marker, name in _MARKER.findall(output):
            if marker == 'RUN':
                seen += [(running, 'bad')] if running else []
                running = name
            elif name == running:
                seen.append((name, _VERDICTS[marker]))
                running = None
        seen += [(running, 'bad')] if running else []
    return _worst(seen)


def _worst(pairs):
    """Give a case that several processes ran the worst of their verdicts."""
    ranks, worst = ['skipped', 'passed', 'bad'], {}
    for name, status in pairs:
        verdict = status if status in ranks else 'bad'
        worst[name] = max(verdict, worst.get(name, verdict), key=ranks.index)
    return worst
