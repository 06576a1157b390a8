"""Tab completion of packages and case ids, from what the last discovery cached."""

import argparse
import os

from gtest_explorer.errors import ExplorerError
from gtest_explorer.ids import case_id, target_of


def complete_packages(prefix: str, parsed_args: argparse.Namespace, **_: object) -> list[str]:
    return [name for name in _cached(parsed_args)[0] if name.startswith(prefix)]


def complete_cases(prefix: str, parsed_args: argparse.Namespace, **_: object) -> list[str]:
    """Offer targets until one is chosen, and then its cases."""
    ids = [id_ for id_ in _cached(parsed_args)[1] if id_.startswith(prefix)]
    targets = sorted({case_id(target_of(id_), '') for id_ in ids})
    return ids if len(targets) == 1 else targets


def _cached(arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
    from gtest_explorer.inputs.memo import IDS_FILE, Memo
    from gtest_explorer.settings.loading import workspace_roots
    from gtest_explorer.settings.model import SettingsSource

    try:
        root = workspace_roots(SettingsSource(tuple(arguments.workspaces or ())))[0]
        text = os.fsdecode(Memo(root).read(IDS_FILE))
    except ExplorerError:
        return [], []
    packages, _, ids = text.partition('\n\n')
    return packages.split('\n'), ids.split('\n')
