"""Reads a sample's header, and renders what the product says about that sample.

The header is comment lines of `key: value`:

    feature, support, summary   a row at the end of docs/kinds.md
    call                        arguments for gtest-explore; one line for each call
    settings                    a YAML mapping, added to the workspace's
    paths                       cli, server, differ or disagree; then a comma and the reason
    problems                    why discovery must find a problem
"""

import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support.programs import GTEST, compile_program

SAMPLES = Path(__file__).with_name('samples')
FEATURES_HEADING = "## Google Test's features"
_PATHS = ('', 'cli', 'server', 'differ', 'disagree')
_SUPPORT = ('supported', 'partial', 'unsupported')
_VARYING = (
    (r'(?<=Run )[0-9a-f]{12}', '<id>'),
    (r'\[ *\d+\.\d{3}s\]', '[<time>]'),
    (r'\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?', '<date>'),
    (r'(?<=Running main\(\) from ).*', '<gtest_main>'),
    (r'0x[0-9a-f]{6,}', '<address>'),
    # Cyclone DDS says this when a node starts on loopback.
    (r'.* is not multicast-capable: .*\n', ''),
    # The rerun command rightly repeats how the product was reached.
    (r' --server /gtest_explorer', ''),
)


@dataclass
class Sample:
    source: Path
    call: list = field(default_factory=list)
    feature: str = ''
    support: str = ''
    summary: str = ''
    settings: str = '{}'
    paths: str = ''
    problems: str = ''

    def __post_init__(self):
        self.paths, _, self.reason = self.paths.partition(', ')
        assert self.paths in _PATHS and bool(self.paths) == bool(self.reason), (
            'paths needs a reason'
        )
        assert not self.feature or (self.support in _SUPPORT and self.summary), 'half a feature'
        assert self.call, 'no call'

    @classmethod
    def read(cls, source):
        pairs = re.findall(
            r'^// (\w+): (.*)', source.read_text().partition('\n\n')[0], re.MULTILINE
        )
        return cls(source, **{**dict(pairs), 'call': [v for key, v in pairs if key == 'call']})

    def snapshot(self, path):
        suffix = f'.{path}.snap' if self.paths == 'differ' else '.snap'
        return self.source.with_suffix(suffix)

    def owns_snapshot(self, path):
        """A shared snapshot is the command line's, so that an update cannot hide a difference."""
        return path == 'cli' or self.paths in ('server', 'differ')

    def set_up(self, workspace):
        flags = ('-g', f'-fmacro-prefix-map={self.source.parent}/=')
        shutil.copy(self.source, workspace.root)
        binary = compile_program(self.source, *flags, libraries=('-lgmock', *GTEST))
        shutil.copy(binary, workspace.root / 't')
        workspace.write('peers.sh', 'export ROS_STATIC_PEERS=127.0.0.1')
        entry = {'id': 't', 'group': 'p', 'path': 't'}
        workspace.settings(executables=[entry], concurrency=1, **yaml.safe_load(self.settings))

    def render(self, workspace, *flags):
        problems = workspace.list(*flags).problems
        assert bool(problems) == bool(self.problems), f'problems are not as declared: {problems}'
        text = ''
        for call in self.call:
            answer = workspace.call(*shlex.split(call), *flags)
            text += f'$ gtest-explore {call}\n{answer.text}exit {answer.code}\n\n'
        text = text.replace(str(workspace.root), '<workspace>')
        for pattern, name in _VARYING:
            text = re.sub(pattern, name, text)
        return text.removesuffix('\n')


def all_samples():
    return [Sample.read(source) for source in sorted(SAMPLES.glob('*.cpp'))]


def feature_table():
    shown = sorted(
        (each for each in all_samples() if each.feature),
        key=lambda each: (_SUPPORT.index(each.support), each.feature),
    )
    rows = (
        f'| [{f.feature}](../test/snap/samples/{f.source.name}) | {f.support} | {f.summary} |\n'
        for f in shown
    )
    return (
        f'{FEATURES_HEADING}\n\nEach row links to a small program that the tests run. What the '
        'explorer prints for it is in the\n`.snap` file beside it.\n\n'
        '| Feature | Support | What happens |\n|---|---|---|\n'
    ) + ''.join(rows)
