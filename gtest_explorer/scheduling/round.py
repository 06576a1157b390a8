"""One pass over a run's jobs: releases each when its dependencies have ended."""

from collections import Counter
from collections.abc import Callable, Iterable

from gtest_explorer.jobs import Job
from gtest_explorer.scheduling.backlog import Backlog
from gtest_explorer.scheduling.ordering import Ordering


class Round:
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
        # For each target, its jobs that are held, ready or running.
        self._open = Counter({id_: len(held) for id_, held in self._held.items()})
        self._gone_wrong: set[str] = set()
        self._fixtures_in_use: set[tuple[str, str]] = set()
        self._release()

    @property
    def has_ended(self) -> bool:
        return not self._open

    def waited_for(self, job: Job) -> str:
        """Return the targets that had to end before this job, as text."""
        return ', '.join(sorted(self._ordering.after.get(job.target.id, ())))

    def add(self, jobs: list[Job]) -> None:
        """Add more jobs for a target that is under way."""
        self._open.update(job.target.id for job in jobs)
        self.backlog.add(jobs)

    def start(self, job: Job) -> None:
        rules = job.target.rules
        names = rules.fixtures_setup | rules.fixtures_required
        self._fixtures_in_use.update((job.target.package_id, name) for name in names)

    def end(self, job: Job, went_wrong: bool) -> None:
        if self._close(job, went_wrong):
            self._release()

    def withdraw(self, *, keep_clean_up: bool) -> list[Job]:
        """Take out the jobs that have not started."""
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
            after = self._ordering.after
            ready = [i for i in self._held if not any(o in self._open for o in after.get(i, ()))]
            if not ready and len(self._held) < len(self._open):
                return
            for id_ in ready or list(self._held):
                failed = self._ordering.set_up_by.get(id_, set()) & self._gone_wrong
                reason = f'its set-up {min(failed)} failed' if failed else ''
                reason = reason if ready else 'its DEPENDS lead into a cycle'
                jobs = self._held.pop(id_)
                if not reason:
                    self.backlog.add(jobs)
                for job in jobs if reason else ():
                    self._refuse(job, reason)
                    self._close(job, went_wrong=True)
