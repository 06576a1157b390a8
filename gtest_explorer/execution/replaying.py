"""Puts the result cache between a job and its process."""

import threading
import time
from collections.abc import Callable, Mapping

from gtest_explorer.inputs.passes.cache import ResultCache
from gtest_explorer.inputs.passes.entries import Pass
from gtest_explorer.inputs.passes.keys import key_of
from gtest_explorer.inputs.sharing import Footprint
from gtest_explorer.jobs import Caching, Job, Outcome
from gtest_explorer.plain_data import replace


class ResultCaches:
    """Each run has its own, so that it tries a store again that failed the run before."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._caches: dict[str, dict[Caching, ResultCache]] = {}

    def replay_or_run(
        self,
        job: Job,
        env: Mapping[str, str],
        run_id: str,
        run: Callable[[], tuple[Outcome, Footprint | None]],
    ) -> Outcome:
        assert job.caching
        cache, key = self._cache_for(run_id, job.caching), key_of(job, env)
        found = job.why_uncached or cache.replay(job, key)
        if isinstance(found, Outcome):
            return replace(found, cache_warnings=cache.warnings)
        began = time.monotonic()
        outcome, footprint = run()
        if footprint:
            passed = Pass.of(outcome, run_id, time.monotonic() - began)
            why_not = cache.keep(job, key, outcome, footprint, passed)
            found += f'; it is not cached, as {why_not}' if why_not not in ('', found) else ''
        return replace(outcome, why_ran=found, cache_warnings=cache.warnings)

    def end_run(self, run_id: str) -> None:
        with self._lock:
            ended = self._caches.pop(run_id, {})
        for cache in ended.values():
            cache.close()

    def _cache_for(self, run_id: str, caching: Caching) -> ResultCache:
        with self._lock:
            caches = self._caches.setdefault(run_id, {})
            return caches.get(caching) or caches.setdefault(caching, ResultCache(caching))
