"""Decides which jobs may be replayed, and which are observed so that they can be later."""

from collections.abc import Callable, Mapping

from gtest_explorer.errors import UsageError
from gtest_explorer.inputs.environments import command_of
from gtest_explorer.inputs.variables import counted
from gtest_explorer.jobs import Caching, Job
from gtest_explorer.model import Mode, Target
from gtest_explorer.options import RunOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Setbacks
from gtest_explorer.scheduling.policies import Policies
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import digest
from gtest_explorer.system.observer import why_unobservable

_OFF = 'the cache is off; --cache turns it on'


class CacheRules:
    """The rules for one run."""

    def __init__(
        self,
        workspaces: Mapping[str, Settings],
        options: RunOptions,
        policies: Policies,
        read_setbacks: Callable[[], Setbacks],
    ) -> None:
        self._workspaces = workspaces
        self._options = options
        self._policies = policies
        self._setbacks = read_setbacks() if any(map(self._is_on, workspaces.values())) else None
        has_store = options.shared_cache or any(s.shared_cache for s in workspaces.values())
        if options.publish and not has_store:
            raise UsageError('--publish needs a store; give it with --shared-cache')

    def applied_to(self, job: Job) -> Job:
        options, settings = self._options, self._workspaces[job.target.workspace]
        is_on = self._is_on(settings)
        is_wanted = is_on or (options.changed_only or options.observes_inputs)
        why = self._why_unobserved(job) if is_wanted else _OFF
        if why or (options.cluster and not is_on):
            return replace(job, why_uncached=why or _OFF) if options.explain else job
        shared = (options.shared_cache or settings.shared_cache) * is_on
        caching = Caching(
            settings.root,
            settings.cache_ignores,
            settings.cache_megabytes,
            shared,
            options.publish,
        )
        return replace(
            job,
            is_observed=True,
            caching=caching,
            why_uncached=self._why_never_replayed(job) if is_on else _OFF,
            failed_at=self._failed_at(job),
        )

    def circumstances_of(self, target: Target) -> str:
        """Return what changes with the target's settings, options and variables."""
        options, settings = self._options, self._workspaces[target.workspace]
        env = counted(command_of(target).env, settings.cache_ignores, ())
        flags = options.run_disabled, options.wrapper, options.test_arguments, options.env
        return digest(target.settings_fingerprint, flags, options.timeout, sorted(env.items()))

    def _is_on(self, settings: Settings) -> bool:
        options = self._options
        is_asked = options.cache or options.shared_cache or options.publish or settings.cache
        return bool(is_asked) and not options.no_cache

    def _why_unobserved(self, job: Job) -> str:
        if job.policy.mode is Mode.REGISTERED:
            return 'mode registered takes no shortcut'
        return self._policies.why_unobserved(job.target) or why_unobservable()

    def _why_never_replayed(self, job: Job) -> str:
        rules = job.target.rules
        if self._options.repeat or rules.repeats:
            return 'it is to be repeated'
        if rules.fixtures_setup or rules.fixtures_cleanup:
            return 'it is a fixture of other tests'
        if case := self._policies.first_uncached(job.target, job.cases):
            return f'an override has `cache: false` for {case.full_name}'
        if case := next(
            (c for c in job.cases if self._policies.expectations.is_quarantined(c.id)), None
        ):
            return f'{case.full_name} is in quarantine'
        flaky = self._setbacks.flaky if self._setbacks else ()
        return next((f'{c.full_name} has been flaky' for c in job.cases if c.id in flaky), '')

    def _failed_at(self, job: Job) -> float:
        failures = self._setbacks.failures if self._setbacks else {}
        ids = (job.target.id, *(case.id for case in job.cases)) if failures else ()
        if not (found := [failures[each] for each in ids if each in failures]):
            return 0
        now = self.circumstances_of(job.target)
        return max((time for time, circumstances in found if circumstances == now), default=0)
