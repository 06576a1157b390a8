"""Sets up the recorder that stores a run in the history."""

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.history.queries import History
from gtest_explorer.history.recorder import Recorder
from gtest_explorer.history.rows import build_mark
from gtest_explorer.history.target_notes import TargetNotes
from gtest_explorer.jobs import Purpose
from gtest_explorer.model import Listing
from gtest_explorer.scheduling.caching import CacheRules
from gtest_explorer.scheduling.policies import Policies
from gtest_explorer.scheduling.run import RunRequest
from gtest_explorer.service.deferring import RunTargets
from gtest_explorer.system.files import digest


def recorder_for(
    history: History,
    request: RunRequest,
    listing: Listing,
    known: RunTargets,
    records: BuildRecords,
    policies: Policies,
    cache_rules: CacheRules,
) -> Recorder:
    plan, options = request.plan, request.options
    targets = [target for target in listing.targets if target.cases]
    circumstances = {target.id: cache_rules.circumstances_of(target) for target in targets}
    fixtures = [job.target for job in plan.jobs if job.purpose is Purpose.FIXTURE]
    users = [target for target in listing.targets if target.rules.fixtures_required]
    marks = {t.id: digest(circumstances[t.id], records.build_times(t))[:6] for t in targets}
    notes = TargetNotes(
        build_of=lambda id_: (
            build_mark(known.by_id[id_].fingerprint) + marks[id_] if id_ in marks else ''
        ),
        complete=listing.complete_targets & circumstances.keys(),
        permit_of=lambda id_: policies.build_of(known.by_id[id_]),
        unsplit=plan.unsplit,
        fixture_users={
            f.id: [t.id for t in users if t.package_id == f.package_id] for f in fixtures
        },
        is_unlisted=lambda id_: id_ in known.by_id and not known.by_id[id_].binary.is_listed,
        circumstances=circumstances,
    )
    return Recorder(
        history.database,
        request.summary,
        notes,
        known.cases,
        needs_verdict=bool(options.debug),
        # Time under valgrind or a debugger says nothing about the next run.
        timed=not (options.wrapper or options.debug),
    )
