"""Makes one run of several, such as the parts of a CI matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from gtest_explorer.events import CaseFinished, ProblemFound, Tally
from gtest_explorer.ids import target_of
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import JobRecord, Part, RunState, StoredRun, Summary
from gtest_explorer.system.files import digest
from gtest_explorer.text import some


def gaps_in(runs: Sequence[StoredRun]) -> list[Problem]:
    """Return an error for each partitioned run among them that is not all there, at one commit."""
    parts = {run.summary.part for run in runs if run.summary.state is not RunState.UNFINISHED}
    divisions = sorted({(part.of, part.division) for part in parts if part.of})
    messages = []
    for count, division in divisions:
        have = {each.number for each in parts if (each.of, each.division) == (count, division)}
        if len(have) < count:
            absent = [f'{n}/{count}' for n in range(1, min(count, 10_000) + 1) if n not in have]
            why = '; the parts differ in their cases or their --from' * (len(divisions) > 1)
            messages.append(f'the run is incomplete: it lacks part {some(absent)}{why}')
    commits = {
        (folder, commit)
        for run in runs
        if run.summary.part.of
        for folder, commit in run.summary.commits.items()
    }
    for name, count in Counter(name for name, _ in commits).items():
        if count > 1:
            messages.append(f'the parts are of {count} different commits of {name}')
    return [Problem(Severity.ERROR, '', each) for each in messages]


def merged(runs: Sequence[StoredRun]) -> StoredRun:
    """A file that is given twice counts once. Any other run counts, also a part that ran again."""
    runs = list({(run.summary.run_id, run.summary.part): run for run in runs}.values())
    runs.sort(key=lambda run: (run.summary.part, run.summary.started))
    results = tuple(chain.from_iterable(run.results for run in runs))
    problems = tuple(dict.fromkeys(chain(*(run.problems for run in runs), gaps_in(runs))))
    tally = Tally(start := _start_of([run.summary for run in runs]))
    tally.add([*map(CaseFinished, results), *map(ProblemFound, problems)])
    summary = replace(
        tally.summary,
        targets=len({target_of(each.id) for each in results}),
        duration=start.duration,
        saved_seconds=start.saved_seconds,
    )
    sources: dict[str, dict[int, str]] = {}
    for file, lines in chain.from_iterable((run.sources or {}).items() for run in runs):
        sources.setdefault(file, {}).update(lines)
    return StoredRun(summary, results, problems, tuple(_jobs_of(runs)), sources)


def _start_of(summaries: list[Summary]) -> Summary:
    if len(summaries) == 1:
        return summaries[0]
    first, states = summaries[0], {each.state for each in summaries} - {RunState.FINISHED}
    left_out = Counter[str]()
    for each in summaries:
        left_out |= Counter(each.left_out)
    return replace(
        first,
        run_id=digest([each.run_id for each in summaries])[:12],
        state=min(states, key=lambda each: each.value, default=RunState.FINISHED),
        started=min(each.started for each in summaries),
        total=sum(each.total for each in summaries),
        slots=sum(each.slots for each in summaries),
        duration=max(each.duration for each in summaries),
        notes=(
            f'merged from {len(summaries)} runs',
            *dict.fromkeys(note for each in summaries if each.total for note in each.notes),
        ),
        left_out=dict(left_out),
        host=', '.join(dict.fromkeys(each.host for each in summaries if each.host)),
        commits={folder: c for each in summaries for folder, c in each.commits.items()},
        saved_seconds=sum(each.saved_seconds for each in summaries),
        explanation={id_: why for each in summaries for id_, why in each.explanation.items()},
        part=Part(),
    )


def _jobs_of(runs: Sequence[StoredRun]) -> Iterator[JobRecord]:
    """Give each run's slots numbers of their own."""
    slots: dict[tuple[int, int], int] = {}
    for number, run in enumerate(runs):
        for job in sorted(run.jobs, key=lambda each: each.slot):
            yield replace(job, slot=slots.setdefault((number, job.slot), len(slots)))
