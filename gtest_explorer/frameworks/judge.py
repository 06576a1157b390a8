"""The rules that hold for every framework, once its evidence has given the cases' results."""

from collections.abc import Iterable, Mapping

from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.results import CaseResult, Status


class Judge:
    """Judges what one process did besides running its cases, and collects the problems."""

    def __init__(self, job: Job, trace: Trace, ending: Ending) -> None:
        self._job = job
        self._ending = ending
        self._outside = trace.outside.text
        self.problems: list[Problem] = []

    def add_problem(self, message: str, output: str = '') -> None:
        problem = Problem(Severity.ERROR, self._job.target.id, message, output + self._outside)
        self.problems.append(problem)

    def new_cases(self, unasked: Mapping[str, tuple[str, str]]) -> tuple[Case, ...]:
        """Return those that the job answers for, given each unasked case's suite and name."""
        id_, is_taken = self._job.target.id, self._job.takes_new_cases and self._job.registration
        return tuple(
            Case(case_id(id_, n), id_, *parts) for n, parts in unasked.items() if is_taken
        )

    def note_unasked_failure(self, name: str, gist: str) -> None:
        """Report a case that failed in this process, though the job does not answer for it."""
        job = self._job
        if job.is_complete and job.registration:
            process = job.registration.name or job.target.id
            self.add_problem(f'{name} failed in the process of {process}: {gist}')
        else:
            message = f'{name} ran without being selected, and failed'
            self.problems.append(Problem(Severity.WARNING, job.target.id, message))

    def ended_badly(self, *, is_code_explained: bool) -> bool:
        """Return whether a process that got to the end of its cases then went wrong."""
        if self._ending.cause is Cause.CANCELLED:
            return False
        is_timeout = self._ending.cause is Cause.TIMED_OUT
        return is_timeout or not (is_code_explained or self._ending.code == 0)

    def note_bad_end(self) -> None:
        self.add_problem(f'the process {self._ending} after its last case')

    def note_early_end(
        self, unselected: str, place: str = '', more: str = '', output: str = ''
    ) -> str:
        """Report a process that ended in none of the job's cases, and return the message."""
        where = f'in {unselected}, which was not selected' if unselected else place
        self.add_problem(
            message := f'the process {self._ending} {where or "outside any case"}{more}', output
        )
        return message


def not_run(cases: Iterable[Case], why: str, output: str = '') -> list[CaseResult]:
    """Return errors: a case that was asked for, and did not run, never passes."""
    return [CaseResult(c.id, Status.ERRORED, 0.0, f'not run: {why}', (), output) for c in cases]
