"""Settings files as users save them, and as they get them wrong."""

import json

import pytest

from gtest_explorer.errors import UsageError
from gtest_explorer.model import Grouping, Mode
from gtest_explorer.settings.loading import load_settings
from gtest_explorer.settings.model import SettingsSource

VSCODE = '.vscode/settings.json'


@pytest.fixture
def load(workspace):
    def load(text, name='gtest_explorer.yaml', encoding='utf-8', **flags):
        workspace.write(name, '').write_bytes(text.encode(encoding))
        (settings,) = load_settings(SettingsSource((str(workspace.root),), **flags))
        return settings

    return load


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_a_byte_order_mark_and_crlf_change_nothing(load, encoding):
    settings = load('mode: case\r\nenv:\r\n  CITY: Zürich\r\n', encoding=encoding)
    assert (settings.mode, settings.env) == (Mode.CASE, {'CITY': 'Zürich'})


@pytest.mark.parametrize('text', ['', '# nothing yet\n', '---\n', 'exclude:\n#  - src/old\n'])
def test_an_empty_file_means_the_defaults(load, text):
    assert (load(text).mode, load(text).exclude) == (Mode.AUTO, ())


def test_variables_keep_the_text_that_was_typed(load):
    env = load('env: {A: 42, B: 1.10, C: 010, D: on, E: "", F: null, timeout: 1e3}').env
    assert list(env.values()) == ['42', '1.10', '010', 'on', '', None, '1e3']


def test_a_quoted_number_is_a_number_where_only_one_can_stand(load):
    settings = load('timeout: "30"\nrun_disabled: "true"')
    assert (settings.timeout, settings.run_disabled) == (30, True)


def test_vs_code_settings_may_escape_any_character(load):
    assert load(json.dumps({'cppTestExplorer.env': {'A': 'é🤖'}}), VSCODE).env == {'A': 'é🤖'}


def test_paths_are_relative_to_the_workspace_and_flags_win(load, workspace):
    text = 'build_base: out\nconcurrency: 3\nsetup_scripts:\n- ${workspaceFolder}/a.sh\n- b.sh'
    assert load(text).setup_scripts == (f'{workspace.root}/a.sh', f'{workspace.root}/b.sh')
    settings = load(text, build_base='other', concurrency=5)
    assert (settings.build_base, settings.concurrency) == (f'{workspace.root}/other', 5)


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('timout: 3', "unknown key 'timout'; did you mean timeout?"),
        ('timeout: soon', 'timeout: expected a number of seconds'),
        ('timeout: .nan', 'timeout: expected a number of seconds'),
        ('mode: fast', 'mode: expected auto, registered, case, executable or batch'),
        ('split_by: {regex: "((a{999}){999}){999}"}', 'more than the limit'),
        (f'split_by: {{regex: {"a" * 2000}}}', 'longer than the limit'),
        ('exclude: src/old', 'exclude: expected a list'),
        ('executables: [{id: a, pth: b}]', "executables[0]: unknown key 'pth'; did you mean path"),
        ('executables: [{id: a}]', 'add the missing key path'),
        ('executables: [{id: a, path: b}, {id: a, path: c}]', "duplicate id 'a'"),
        ('mode: case\nmode: auto', 'mode is set twice'),
        ('exclude:\n\t- a', 'Indent with spaces'),
        ('exclude: [*.cpp]', 'put quotes'),
        ('env: {A: "\\0"}', 'env.A: remove the NUL'),
        ('split_by: {regex: "("}', 'not a regular expression'),
        ('- a', 'expected a mapping of settings'),
        pytest.param('a: ' + '[' * 5000, 'limit of 20 levels', id='deep'),
        pytest.param('#' * 2**21, 'limit of 1 MiB', id='large'),
        pytest.param(
            'a0: &a0 [x, x]\n'
            + ''.join(f'a{n + 1}: &a{n + 1} [{f"*a{n}, " * 9}]\n' for n in range(9)),
            'limit of 50000 values',
            id='aliases',
        ),
    ],
)
def test_a_bad_setting_names_the_file_the_key_and_the_remedy(load, text, message):
    with pytest.raises(UsageError, match=r'gtest_explorer\.yaml') as caught:
        load(text)
    assert message in str(caught.value)


def test_vs_code_settings_are_read_when_there_are_none_of_ours(load):
    text = """{
        // Comments and trailing commas, as VS Code allows.
        "editor.rulers": [99,],
        "cppTestExplorer.parallelMode": "batch",
        "cppTestExplorer.timeout": null,
        "cppTestExplorer.autoSourceWorkspace": false,
        "cppTestExplorer.env": {"PORT": 80},
        "cppTestExplorer.debug.lldb": {"sourceMap": {"/a": "/b"}},
        "cppTestExplorer.concurency": 2,
    }"""
    settings = load(text, VSCODE, 'utf-8-sig')
    assert (settings.mode, settings.timeout, settings.env) == (Mode.BATCH, None, {'PORT': '80'})
    assert not settings.source_workspace
    assert settings.launch_properties == {'lldb': {'sourceMap': {'/a': '/b'}}}
    assert 'did you mean concurrency?' in settings.warnings[0]
    assert load('').mode is Mode.AUTO


@pytest.mark.parametrize(
    ('value', 'expected'),
    [
        ({}, Grouping(nest_by='suite')),
        ({'groupBySourceFolder': {}}, Grouping(nest_by='folder')),
        ({'groupBySplittedTestName': {}}, Grouping(nest_by='split')),
        (
            {'groupBySplittedTestName': {'splitBy': r'`(?<!\.[^.]*)_'}},
            Grouping('executable', 'split', r'(?<!\.[^.]*)_', True),
        ),
    ],
)
def test_vs_code_groupings_are_translated(load, value, expected):
    assert load(json.dumps({'cppTestExplorer.testGrouping': value}), VSCODE).grouping == expected


def test_a_bad_vs_code_setting_is_named_as_the_file_spells_it(load):
    with pytest.raises(UsageError, match=r'settings\.json: cppTestExplorer\.parallelMode'):
        load('{"cppTestExplorer.parallelMode": "fast"}', VSCODE)


def test_choices_may_be_in_any_letter_case(load):
    settings = load('mode: EXECUTABLE\ngroup_by: Name\noverrides: [{match: A, mode: Case}]')
    assert (settings.mode, settings.overrides[0].mode) == (Mode.EXECUTABLE, Mode.CASE)
    assert (settings.grouping.group_by, settings.overrides[0].match) == ('name', 'A')
