"""The public contract, a fact a line. RECORD=1 adds new facts, and never removes one."""

import importlib
import inspect
import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path

from gtest_explorer import results
from gtest_explorer.cli.arguments import make_parser
from gtest_explorer.errors import ExitCode
from gtest_explorer.ros.client import Client
from support.programs import REPOSITORY

PINNED = Path(__file__).with_name('contract.txt')
DOCUMENTED_CALLS = (
    'discover',
    'run',
    'cancel',
    'get_run',
    'get_output',
    'get_history',
    'wait',
    'diagnose',
    'export',
    'get_stale',
    'get_commands',
)
RELEASED_NAMES = [
    f'{module}.{name}'
    for module, names in {
        'errors': 'ExitCode ExplorerError Interrupted NothingSelected UsageError',
        'options': 'DebugOptions RunOptions Selection',
        'model': 'Case Command Grouping Listing Mode Note Problem Severity '
        'Target TargetState Workspace',
        'results': 'CaseHistory CaseResult Failure HistoryOverview JobRecord '
        'RunState Status StoredRun Summary',
        'ros.client': 'Client ServerLost connect find_servers',
    }.items()
    for name in names.split()
]
MEMBERS = {
    'Case': 'id target_id suite name file line disabled skip_reason namespace full_name location',
    'CaseHistory': 'id status duration run_id recent',
    'Command': 'program args cwd env launcher argv',
    'Failure': 'file line message location',
    'HistoryOverview': 'runs slowest flakiest latest',
    'JobRecord': 'target_id slot start duration cases waited_for troubled',
    'Listing': 'workspaces targets cases whole problems notes advice has_errors cases_by_target',
    'Problem': 'severity subject message output unbuilt is_error',
    'StoredRun': 'summary results problems jobs',
    'Target': 'id workspace package name command state cases filters disabled_filters '
    'unregistered ctest_names labels timeout rules ros grouping source_directory sources '
    'fingerprint package_id',
}


def interfaces():
    """Each type is one fact: to a built client, any change makes it another type."""
    for file in [*REPOSITORY.glob('msg/*.msg'), *REPOSITORY.glob('srv/*.srv')]:
        lines = filter(
            None, (line.partition('#')[0].strip() for line in file.read_text().split('\n'))
        )
        yield f'interface {file.name}: {"; ".join(lines)}'


def flags():
    for name, parser in make_parser()[1].items():
        for action in parser._actions:
            for flag in action.option_strings:
                yield from (
                    f'flag {name} {flag} {each}'.strip() for each in action.choices or ['']
                )


def keys_in(data, path):
    if isinstance(data, list):
        yield from (key for item in data for key in keys_in(item, f'{path}[]'))
    elif isinstance(data, dict):
        for name, value in data.items():
            yield f'{path}.{name}'
            yield from keys_in(value, f'{path}.{name}')


def json_keys(workspace):
    good = workspace.script('S.a print=text', 'S.b once=seen fail', 'S.c fail')
    workspace.settings(executables=[good, workspace.script('before_init abort', name='bad')])
    yield from keys_in(workspace.list('--explain').json, 'json list')
    for event in workspace.run('--retries', 1).objects:
        yield from keys_in(event, f'json run {event["event"]}')
    yield from keys_in(workspace.call('show', '--json').json, 'json show')
    overview = workspace.call('show', '--json', '--runs', '--slowest', '--flakiest')
    yield from keys_in(overview.json, 'json overview')
    yield from keys_in(workspace.call('show', '--json', '--case', 'S.c').json, 'json case')
    yield from keys_in(workspace.call('diagnose', '--json', 'S.c').json, 'json diagnose')
    workspace.scripted('S.a sleep=700', 'S.b sleep=700 absent=broken')
    for _ in range(2):  # These earn the split under which the case then fails.
        workspace.run('-j', 2)
    workspace.write('broken', '')
    yield from keys_in(workspace.run('-j', 2).events('case_retrying')[0], 'json run case_retrying')


def settings_keys(schema, path='setting '):
    for name, value in schema.get('items', schema).get('properties', {}).items():
        yield path + name
        yield from settings_keys(value, f'{path}{name}.')


def python_api():
    for name in DOCUMENTED_CALLS:
        parameters = list(inspect.signature(getattr(Client, name)).parameters)
        yield from (f'python Client.{name} {n} {each}' for n, each in enumerate(parameters))
    for path in RELEASED_NAMES:
        module, _, name = path.rpartition('.')
        released = getattr(importlib.import_module(f'gtest_explorer.{module}'), name)
        yield f'python import gtest_explorer.{path}'
        names = [each.name for each in fields(released)] if is_dataclass(released) else []
        if name in ('Selection', 'RunOptions', 'CaseResult', 'Summary'):
            yield from (f'python {name} {n} {each}' for n, each in enumerate(names))
        elif name in MEMBERS:
            yield from (
                f'python {name}.{each}'
                for each in MEMBERS[name].split()
                if each in {*names, *dir(released)}
            )


def test_nothing_that_was_promised_is_gone(workspace):
    schema = json.loads((REPOSITORY / 'resource/gtest_explorer.schema.json').read_text())
    current = {
        *interfaces(),
        *flags(),
        *json_keys(workspace),
        *settings_keys(schema),
        *python_api(),
    }
    current |= {f'exit {code.name} {code.value}' for code in ExitCode}
    current |= {f'status {status.value}' for status in results.Status}
    pinned = set(PINNED.read_text().splitlines())
    assert pinned - current == set()
    if os.environ.get('RECORD') == '1':
        PINNED.write_text(''.join(f'{fact}\n' for fact in sorted(current)))
    else:
        assert current - pinned == set(), 'pin what is new with RECORD=1'


def test_every_interface_field_has_a_comment():
    for file in [*REPOSITORY.glob('msg/*.msg'), *REPOSITORY.glob('srv/*.srv')]:
        lines = file.read_text().splitlines()
        for above, line in zip(['', *lines], lines, strict=False):
            assert not line[:1].isalpha() or above.startswith('#'), f'{file.name}: {line}'
