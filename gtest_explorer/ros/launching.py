"""What the launch files share."""

from typing import Any

SERVER_ARGUMENTS: tuple[dict[str, Any], ...] = (
    {
        'name': 'workspaces',
        'default_value': '',
        'description': 'Folders, separated by colons; empty for the current one',
    },
    {
        'name': 'config',
        'default_value': '',
        'description': 'The settings file; empty for gtest_explorer.yaml',
    },
    {
        'name': 'concurrency',
        'default_value': '0',
        'description': 'Test processes at once; 0 leaves it to the settings',
    },
    {
        'name': 'kinds',
        'default_value': '',
        'description': 'all, or the kinds of tests with commas between; empty for the settings',
    },
    {
        'name': 'allow_build',
        'default_value': 'false',
        'choices': ['true', 'false'],
        'description': 'Let requests build the workspace',
    },
    {'name': 'name', 'default_value': 'gtest_explorer', 'description': "The node's name"},
    {'name': 'namespace', 'default_value': '', 'description': "The node's namespace"},
    {
        'name': 'remote',
        'default_value': 'false',
        'choices': ['true', 'false'],
        'description': 'Let other machines find the server: anyone on the domain can run tests',
    },
)
