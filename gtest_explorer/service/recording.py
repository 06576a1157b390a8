"""Stores what a run shows: its results in the history, and what its passes read in the memo."""

from collections.abc import Iterator

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.events import Event, EventStream, TargetWatched
from gtest_explorer.history.queries import History
from gtest_explorer.history.recorder import Recorder
from gtest_explorer.history.rows import build_mark
from gtest_explorer.history.target_notes import TargetNotes
from gtest_explorer.inputs.passes import keep_pass, manner_of
from gtest_explorer.jobs import Purpose
from gtest_explorer.model import Listing
from gtest_explorer.scheduling.policies import Policies
from gtest_explorer.scheduling.run import RunRequest
from gtest_explorer.system.files import digest


class Recording:
    def __init__(
        self,
        history: History,
        request: RunRequest,
        listing: Listing,
        records: BuildRecords,
        policies: Policies,
    ) -> None:
        plan, options, self._records = request.plan, request.options, records
        targets = [target for target in listing.targets if target.cases]
        self._manners = manners = {target.id: manner_of(target, options) for target in targets}
        fixtures = [job.target for job in plan.jobs if job.purpose is Purpose.FIXTURE]
        users = [target for target in listing.targets if target.rules.fixtures_required]
        notes = TargetNotes(
            builds={
                t.id: build_mark(t.fingerprint) + digest(manners[t.id], records.build_times(t))[:6]
                for t in targets
            },
            fingerprints={id_: manners[id_] for id_ in listing.complete_targets & manners.keys()},
            permits={target.id: policies.build_of(target) for target in plan.targets},
            unsplit=plan.unsplit,
            fixture_users={
                f.id: [t.id for t in users if t.package_id == f.package_id] for f in fixtures
            },
            unlisted={target.id for target in plan.targets if not target.binary.is_listed},
        )
        self._recorder = Recorder(
            history.database,
            request.summary,
            notes,
            records.catalog.cases_by_id,
            needs_verdict=bool(options.debug),
            # Time under valgrind or a debugger says nothing about the next run.
            timed=not (options.wrapper or options.debug),
        )
        self.hurry = self._recorder.hurry

    def relay(self, source: EventStream, readers: EventStream) -> None:
        """Store each batch of the run, and then pass it on."""
        self._recorder.relay(self._keeping_passes(source), readers)

    def _keeping_passes(self, source: EventStream) -> Iterator[list[Event]]:
        for batch in source.batches():
            for event in batch:
                if type(event) is TargetWatched and event.target_id in self._manners:
                    target = self._records.catalog.targets_by_id[event.target_id]
                    memo = self._records.memos[target.workspace]
                    keep_pass(memo, target, self._manners[target.id], event)
            yield batch
