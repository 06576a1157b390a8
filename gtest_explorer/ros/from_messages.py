"""ROS messages as the engine's data. A constant that we do not know is never good news."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import gtest_explorer.msg as msg
from gtest_explorer.diagnoses import Cause, Diagnosis
from gtest_explorer.expressions import expression
from gtest_explorer.ids import case_id
from gtest_explorer.kinds import KIND_LABEL, KINDS, UNLABELLED_KIND
from gtest_explorer.model import (
    Binary,
    Case,
    Command,
    Grouping,
    Listing,
    Note,
    Problem,
    Severity,
    Target,
    TargetState,
    Workspace,
)
from gtest_explorer.plain_data import replace
from gtest_explorer.results import (
    BAD_STATUSES,
    CaseHistory,
    HistoryOverview,
    RunState,
    Status,
    Summary,
)
from gtest_explorer.ros.to_messages import LEFT_OUT_NOTE, STATUS_CODES

_CASE_KIND = expression(f'{KIND_LABEL}({"|".join(KINDS)}):(.+)', re.DOTALL)
_STATUSES = {code: status for status, code in STATUS_CODES.items()}
_RUN_STATES = {getattr(msg.RunStatus, f'STATE_{state.name}'): state for state in RunState}
_TARGET_STATES = {getattr(msg.Target, f'STATE_{state.name}'): state for state in TargetState}


def listing(response: Any) -> Listing:
    targets = tuple(map(target, response.targets))
    cases: Iterator[Case] = chain(*map(_cases_in, response.tables))
    have_suites = {each.id for each in targets if each.kind == UNLABELLED_KIND}
    if kinds := {
        case_id(each.id, match[2]): match[1]
        for each in response.targets
        for match in filter(None, map(_CASE_KIND.fullmatch, each.labels))
    }:
        cases = (replace(each, kind=kinds.get(each.id, '')) for each in cases)
    notes = [Note(note.subject, note.text) for note in response.explanation]
    left_out = _left_out([each.text for each in notes[:2]])
    return Listing(
        workspaces=tuple(Workspace(w.name, w.path, w.settings_file) for w in response.workspaces),
        targets=targets,
        cases=tuple(
            replace(c, is_placeholder=True) if not c.suite and c.target_id in have_suites else c
            for c in cases
        ),
        problems=tuple(map(problem, response.problems)),
        notes=tuple(notes[2:] if left_out else notes),
        left_out=left_out,
        advice=response.message,
    )


def _left_out(notes: list[str]) -> dict[str, int]:
    is_there = len(notes) > 1 and notes[1].startswith(LEFT_OUT_NOTE)
    return dict(json.loads(notes[1].removeprefix(LEFT_OUT_NOTE))) if is_there else {}


def _cases_in(table: Any) -> Iterator[Case]:
    target_id = table.target
    columns = table.files, table.lines, table.disabled, table.skip_reasons, table.cpp_namespaces
    for suite, name, *rest in zip(table.suites, table.names, *columns, strict=True):
        yield Case(
            case_id(target_id, f'{suite}.{name}' if suite else name), target_id, suite, name, *rest
        )


def target(each: Any) -> Target:
    labels, kind = (
        [label for label in each.labels if not _CASE_KIND.fullmatch(label)],
        UNLABELLED_KIND,
    )
    if labels and labels[-1] in (KIND_LABEL + name for name in KINDS):
        kind = labels.pop().removeprefix(KIND_LABEL)
    return Target(
        id=each.id,
        workspace=each.workspace,
        package=each.package,
        name=each.name,
        command=Command(each.program, tuple(each.arguments), each.directory),
        state=_TARGET_STATES.get(each.state, TargetState.BROKEN),
        labels=tuple(labels),
        binary=Binary(kind),
        grouping=Grouping(each.group_by, each.nest_by, each.split_by, each.split_is_regex),
        source_directory=each.source_directory,
    )


def problem(each: Any) -> Problem:
    is_warning = each.severity == msg.Problem.SEVERITY_WARNING
    severity = Severity.WARNING if is_warning else Severity.ERROR
    return Problem(severity, each.subject, each.message, each.output)


def status_of(code: int) -> Status:
    return _STATUSES.get(code, Status.ERRORED)


def summary(each: Any) -> Summary:
    left_out = _left_out(each.notes)
    return Summary(
        run_id=each.run_id,
        state=_RUN_STATES.get(each.state, RunState.UNFINISHED),
        started=each.started,
        total=each.total,
        targets=each.targets,
        slots=each.slots,
        duration=each.duration,
        counts={status: count for status in Status if (count := getattr(each, status.value))},
        flaky=each.flaky,
        leaked=each.leaked,
        errors=each.errors,
        warnings=each.warnings,
        notes=tuple(each.notes[2:] if left_out else each.notes),
        left_out=left_out,
        # The released message has no field for this, but only quarantine lets them pass.
        quarantined=0 if each.exit_code else sum(getattr(each, s.value) for s in BAD_STATUSES),
    )


def overview(response: Any) -> HistoryOverview:
    return HistoryOverview(
        tuple(map(summary, response.runs)),
        tuple(map(_case_history, response.slowest)),
        tuple(map(_case_history, response.flakiest)),
        tuple(map(_case_history, response.latest)),
    )


def _case_history(each: Any) -> CaseHistory:
    status = status_of(each.status)
    return CaseHistory(each.id, status, each.duration, each.run_id, each.recent)


def diagnosis(case_id: str, each: Any) -> Diagnosis:
    culprits, reproduce = tuple(each.culprits), tuple(each.reproduce)
    return Diagnosis(
        case_id,
        Cause(each.cause),
        each.message,
        each.tries,
        each.failures,
        culprits,
        reproduce,
        each.confirmed,
    )
