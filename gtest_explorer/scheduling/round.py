"""One pass over a run's jobs: releases each when its CTest dependencies have ended."""

from collections import Counter
from collections.abc import Callable, Iterable

from gtest_explorer.jobs import Job
from gtest_explorer.scheduling.backlog import Backlog
from gtest_explorer.scheduling.ordering import Ordering


class Round:
    """Holds jobs until what they depend on has ended, and then puts them in the backlog.

    The backlog is the queue of jobs that may start. `refuse` is called with each job that never
    can, and the reason. A run has one round, or several with --repeat or --until-fail.
    """

    def __init__(
        self,
        jobs: Iterable[Job],
        ordering: Ordering,
        backlog: Backlog,
        refuse: Callable[[Job, str], None],
    ) -> None:
        self._ordering = ordering
        self._refuse = refuse
        self.backlog = backlog
        self._held: dict[str, list[Job]] = {}
        for job in jobs:
            self._held.setdefault(job.target.id, []).append(job)
        # For each target, how many of its jobs are held, in the backlog or running.
        self._open = Counter({id_: len(held) for id_, held in self._held.items()})
        self._gone_wrong: set[str] = set()
        self._fixtures_in_use: set[tuple[str, str]] = set()
        self._release()

    @property
    def has_ended(self) -> bool:
        return not self._open

    def dependencies_of(self, job: Job) -> str:
        """Return the targets that had to end before this job, as text."""
        return ', '.join(sorted(self._ordering.after.get(job.target.id, ())))

    def add(self, jobs: list[Job]) -> None:
        """Add more jobs for a target that is under way."""
        self._open.update(job.target.id for job in jobs)
        self.backlog.add(jobs)

    def note_start(self, job: Job) -> None:
        rules = job.target.rules
        names = rules.fixtures_setup | rules.fixtures_required
        self._fixtures_in_use.update((job.target.package_id, name) for name in names)

    def note_end(self, job: Job, went_wrong: bool) -> None:
        if self._close(job, went_wrong):
            self._release()

    def withdraw(self, *, keep_clean_up: bool) -> list[Job]:
        """Take out and return the jobs that have not started.

        With `keep_clean_up`, those stay that clean up a fixture which is in use.
        """
        waiting = self.backlog.drain() + [job for held in self._held.values() for job in held]
        self._held = {}
        withdrawn = []
        for job in waiting:
            if keep_clean_up and self.cleans_up(job):
                self._held.setdefault(job.target.id, []).append(job)
            else:
                withdrawn.append(job)
                self._close(job, went_wrong=False)
        self._release()
        return withdrawn

    def cleans_up(self, job: Job) -> bool:
        """Return whether the job cleans up a fixture that has been set up or used."""
        package, names = job.target.package_id, job.target.rules.fixtures_cleanup
        return any((package, name) in self._fixtures_in_use for name in names)

    def _close(self, job: Job, went_wrong: bool) -> bool:
        """Count a job as over, and return whether it was its target's last."""
        id_ = job.target.id
        if went_wrong:
            self._gone_wrong.add(id_)
        self._open[id_] -= 1
        if not self._open[id_]:
            del self._open[id_]
        return id_ not in self._open

    def _release(self) -> None:
        """Move the held jobs whose dependencies have ended to the backlog, or refuse them."""
        while self._held:
            ready = [id_ for id_ in self._held if not self._has_open_dependency(id_)]
            if not ready and self._open.keys() - self._held.keys():
                return  # A job in the backlog or running may yet release them.
            for id_ in ready:
                if failed := self._ordering.set_up_by.get(id_, set()) & self._gone_wrong:
                    self._refuse_held(id_, f'its set-up {min(failed)} failed')
                else:
                    self.backlog.add(self._held.pop(id_))
            if not ready:
                for id_ in list(self._held):
                    self._refuse_held(id_, 'its DEPENDS lead into a cycle')

    def _has_open_dependency(self, id_: str) -> bool:
        return any(other in self._open for other in self._ordering.after.get(id_, ()))

    def _refuse_held(self, id_: str, reason: str) -> None:
        for job in self._held.pop(id_):
            self._refuse(job, reason)
            self._close(job, went_wrong=True)
