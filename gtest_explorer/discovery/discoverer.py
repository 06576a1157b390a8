"""Discovers every workspace of an explorer, and lists single targets again on demand."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gtest_explorer.discovery.case_lists import Lister
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.namespaces import with_namespaces
from gtest_explorer.discovery.workspace import WorkspaceDiscovery
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.model import Catalog, Problem, Severity, Target, TargetState
from gtest_explorer.options import Selection
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.cache import IDS_FILE, Cache
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.environments import Environments
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.system.threads import ThreadPool


def name_workspaces(settings: Sequence[Settings]) -> dict[str, Settings]:
    """Name each workspace after its folder. Clashes are numbered by path, not by option order."""
    names = {}
    seen: Counter[str] = Counter()
    for root in sorted(each.root for each in settings):
        name = os.path.basename(root).replace(':', '_') or 'root'
        seen[name] += 1
        names[root] = name if seen[name] == 1 else f'{name}~{seen[name]}'
    return {names[each.root]: each for each in settings}


class Discoverer:
    def __init__(
        self,
        workspaces: dict[str, Settings],
        supervisor: Supervisor,
        domains: DomainPolicy,
        environments: Environments,
        slots: int,
        tell_progress: Callable[[str], None],
    ) -> None:
        self._tell_progress = tell_progress
        self._workspaces = workspaces
        self._supervisor = supervisor
        self._domains = domains
        self._environments = environments
        self._slots = slots

    def discover(self, selection: Selection, *, refresh: bool) -> Catalog:
        catalogs = []
        self._environments.forget(refresh=refresh)
        caches = [Cache(each.root, refresh=refresh) for each in self._workspaces.values()]
        with self._pool() as pool:
            for (name, settings), cache in zip(self._workspaces.items(), caches, strict=True):
                prefix = f'{name}:' if len(self._workspaces) > 1 else ''
                discovery = WorkspaceDiscovery(
                    settings,
                    name,
                    prefix,
                    self._supervisor,
                    self._environments,
                    self._lister(name),
                    cache,
                    Memo(settings.root, self._supervisor.scratch_root, refresh=refresh),
                    pool,
                    self._tell_progress,
                )
                catalogs.append(discovery.discover(selection))
        catalog = _combined(catalogs)
        catalog = replace(
            catalog, is_partial=not all(map(selection.wants_package, catalog.packages))
        )
        if not catalog.is_partial:
            _store_ids(catalog, caches[0])
        if failure := next((cache.failure for cache in caches if cache.failure), ''):
            warning = Problem(Severity.WARNING, '', failure)
            return replace(catalog, problems=(*catalog.problems, warning))
        return catalog

    def relist(self, target: Target) -> tuple[Target, list[Problem]]:
        """Ask one target for its cases again. Return it, and the errors that this met."""
        findings = Findings()
        cache = Cache(self._workspaces[target.workspace].root, refresh=True)
        target = self._lister(target.workspace).list_cases(target, cache, findings)
        return target, [problem for problem in findings.problems if problem.is_error]

    def relist_in(self, catalog: Catalog, target_ids: Collection[str]) -> Catalog:
        """Return the catalog with those targets listed again, whatever the cache holds."""
        targets = [t for t in catalog.targets if t.id in target_ids and t.cases]
        with self._pool() as pool:
            answers = list(pool.map(self.relist, targets))
        fresh = {target.id: target for target, _ in answers}
        return replace(
            catalog,
            targets=tuple(fresh.get(target.id, target) for target in catalog.targets),
            problems=(*catalog.problems, *(each for _, found in answers for each in found)),
        )

    def add_namespaces(self, catalog: Catalog, target_ids: Collection[str]) -> Catalog:
        def add(target: Target) -> Target:
            if target.id not in target_ids or target.state is not TargetState.READY:
                return target
            cache = Cache(self._workspaces[target.workspace].root)
            return with_namespaces(target, self._supervisor, cache)

        with self._pool() as pool:
            return replace(catalog, targets=tuple(pool.map(add, catalog.targets)))

    @contextmanager
    def _pool(self) -> Iterator[ThreadPool]:
        with ThreadPool(self._slots, 'discovery') as pool:
            try:
                yield pool
            except KeyboardInterrupt:
                self._supervisor.interrupt()  # Or the pool would wait for a hanging listing.
                raise
            finally:
                self._tell_progress('')

    def _lister(self, workspace: str) -> Lister:
        timeout = self._workspaces[workspace].discovery_timeout
        return Lister(self._supervisor, self._domains, self._environments, timeout)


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
        inputs={path: value for catalog in catalogs for path, value in catalog.inputs.items()},
    )


def _store_ids(catalog: Catalog, cache: Cache) -> None:
    """Write the ids for tab completion, which has no time to discover."""
    ids = (*sorted(catalog.packages), '', *catalog.cases_by_id)
    content = os.fsencode('\n'.join(ids))
    if cache.read(IDS_FILE) != content:
        cache.prune()
        cache.write(IDS_FILE, content)
