"""Discovers every workspace of an explorer, and lists single targets again on demand."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from gtest_explorer import frameworks
from gtest_explorer.discovery.case_lists import Lister
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.namespaces import with_namespaces
from gtest_explorer.discovery.workspace import WorkspaceDiscovery
from gtest_explorer.inputs.environments import Environments
from gtest_explorer.inputs.memo import IDS_FILE, Memo
from gtest_explorer.model import CaseList, Catalog, Problem, Severity, Target, TargetState
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.supervisor import Supervisor


def name_workspaces(settings: Sequence[Settings]) -> dict[str, Settings]:
    """Name each workspace after its folder. Clashes are numbered by path, not by option order."""
    names = {}
    seen: Counter[str] = Counter()
    for root in sorted(each.root for each in settings):
        name = os.path.basename(root).replace(':', '_') or 'root'
        seen[name] += 1
        names[root] = name if seen[name] == 1 else f'{name}~{seen[name]}'
    return {names[each.root]: each for each in settings}


@dataclass(frozen=True)
class Discoverer:
    workspaces: dict[str, Settings]
    supervisor: Supervisor
    domains: DomainPolicy
    slots: int
    tell_progress: Callable[[str], None]

    def discover(self, selection: Selection, *, refresh: bool, defers: bool = False) -> Catalog:
        """If it `defers`, the run gives those case lists that it can, and the memo lacks."""
        catalogs = []
        environments = Environments(self.supervisor, frameworks.CALLERS_VARIABLES, refresh=refresh)
        memos = [Memo(each.root, refresh=refresh) for each in self.workspaces.values()]
        try:
            for (name, settings), memo in zip(self.workspaces.items(), memos, strict=True):
                prefix = f'{name}:' if len(self.workspaces) > 1 else ''
                discovery = WorkspaceDiscovery(
                    settings,
                    name,
                    prefix,
                    self.supervisor,
                    environments,
                    self._lister(name),
                    memo,
                    self._map_in_parallel,
                    self.tell_progress,
                )
                catalogs.append(discovery.discover(selection, defers=defers))
        finally:
            self.tell_progress('')
        catalog = _combined(catalogs)
        catalog = replace(
            catalog, is_partial=not all(map(selection.wants_package, catalog.packages))
        )
        if not (catalog.is_partial or catalog.has_deferred):
            _store_ids(catalog, memos[0])
        if failure := next((memo.failure for memo in memos if memo.failure), ''):
            warning = Problem(Severity.WARNING, '', failure)
            return replace(catalog, problems=(*catalog.problems, warning))
        return catalog

    def relist(self, target: Target) -> tuple[Target, list[Problem]]:
        """Ask one target for its cases again. Return it, and the errors that this met."""
        findings = Findings()
        memo = Memo(self.workspaces[target.workspace].root, refresh=True)
        target = self._lister(target.workspace).list_cases(target, memo, findings)
        return target, [problem for problem in findings.problems if problem.is_error]

    def list_deferred(
        self, target: Target, case_list: CaseList | None, began: int
    ) -> tuple[Target, list[Problem]]:
        """See `Lister.list_deferred`. Return the target, and the problems that this met."""
        findings, memo = Findings(), Memo(self.workspaces[target.workspace].root, refresh=True)
        lister = self._lister(target.workspace)
        return lister.list_deferred(target, case_list, began, memo, findings), findings.problems

    def add_namespaces(self, catalog: Catalog, target_ids: Collection[str]) -> Catalog:
        def add(target: Target) -> Target:
            if target.id not in target_ids or target.state is not TargetState.READY:
                return target
            memo = Memo(self.workspaces[target.workspace].root)
            return with_namespaces(target, self.supervisor, memo)

        return replace(catalog, targets=tuple(self._map_in_parallel(add, catalog.targets)))

    def _map_in_parallel(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        from gtest_explorer.system.futures import ThreadPool  # A warm discovery needs none.

        # One more than there are CPUs, as each thread also waits for the observer and for Python.
        with ThreadPool(self.slots + (self.slots > 1), 'discovery') as pool:
            try:
                return list(pool.map(work, items))
            except KeyboardInterrupt:
                self.supervisor.interrupt()  # Or the pool would wait for a hanging listing.
                raise

    def _lister(self, workspace: str) -> Lister:
        return Lister(self.supervisor, self.domains, self.workspaces[workspace].discovery_timeout)


def _combined(catalogs: list[Catalog]) -> Catalog:
    return Catalog(
        workspaces=tuple(each for catalog in catalogs for each in catalog.workspaces),
        targets=tuple(each for catalog in catalogs for each in catalog.targets),
        fixtures=tuple(each for catalog in catalogs for each in catalog.fixtures),
        packages=frozenset(each for catalog in catalogs for each in catalog.packages),
        searched=frozenset(each for catalog in catalogs for each in catalog.searched),
        problems=tuple(each for catalog in catalogs for each in catalog.problems),
        notes=tuple(each for catalog in catalogs for each in catalog.notes),
        advice='\n'.join(dict.fromkeys(catalog.advice for catalog in catalogs)),
        left_out=tuple(each for catalog in catalogs for each in catalog.left_out),
        builds={id_: each for catalog in catalogs for id_, each in catalog.builds.items()},
        inputs=frozenset(each for catalog in catalogs for each in catalog.inputs),
    )


def _store_ids(catalog: Catalog, memo: Memo) -> None:
    """Write the ids for tab completion, which has no time to discover."""
    ids = (*sorted(catalog.packages), '', *catalog.cases_by_id)
    content = os.fsencode('\n'.join(ids))
    if memo.read(IDS_FILE) != content:
        memo.prune()
        memo.write(IDS_FILE, content)
