"""The engine's data as ROS messages."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import gtest_explorer.msg as msg
from gtest_explorer.kinds import KIND_LABEL, UNLABELLED_KIND, left_out_text
from gtest_explorer.model import Case, Listing, Problem, Target
from gtest_explorer.results import CaseHistory, CaseResult, JobRecord, Status, Summary

STATUS_CODES = {status: getattr(msg.CaseResult, f'STATUS_{status.name}') for status in Status}
LEFT_OUT_NOTE = 'left_out='
_MOST_RUNNING = 64


def wire(text: str) -> str:
    """A ROS string is UTF-8 without NUL."""
    text = text.replace('\0', '\\x00')
    return text if text.isascii() else text.encode(errors='replace').decode()


def wires(texts: Iterable[str]) -> list[str]:
    return list(map(wire, texts))


def fill_listing(response: Any, listing: Listing) -> None:
    response.message = wire(listing.advice)
    response.workspaces = [
        msg.Workspace(name=wire(w.name), path=wire(w.path), settings_file=wire(w.settings_file))
        for w in listing.workspaces
    ]
    response.targets = list(map(target, listing.targets))
    if hasattr(response, 'tables'):
        response.tables = [case_table(*each) for each in listing.cases_by_target().items()]
    else:
        response.cases = list(map(case, listing.cases))
    response.problems = list(map(problem, listing.problems))
    response.explanation = [
        msg.Note(subject=wire(n.subject), text=wire(n.text)) for n in listing.notes
    ]
    response.explanation[:0] = (msg.Note(text=each) for each in _left_out_notes(listing.left_out))


def _left_out_notes(counts: Mapping[str, int]) -> list[str]:
    """The released messages have no field for these, so a note for programs follows people's."""
    return [left_out_text(counts), LEFT_OUT_NOTE + json.dumps(counts)] if counts else []


def case(each: Case) -> Any:
    return msg.Case(
        id=wire(each.id),
        suite=each.suite,
        name=each.name,
        file=wire(each.file),
        line=each.line,
        disabled=each.disabled,
        skip_reason=each.skip_reason,
        cpp_namespace=each.namespace,
    )


def case_table(target_id: str, cases: list[Case]) -> Any:
    return msg.CaseTable(
        target=wire(target_id),
        suites=[each.suite for each in cases],
        names=[each.name for each in cases],
        files=list(map(cache(wire), (each.file for each in cases))),
        lines=[each.line for each in cases],
        disabled=[each.disabled for each in cases],
        skip_reasons=[each.skip_reason for each in cases],
        cpp_namespaces=[each.namespace for each in cases],
    )


def target(each: Target) -> Any:
    kind_labels = [f'{KIND_LABEL}{c.kind}:{c.name}' for c in each.cases if c.kind]
    kind_labels += [] if each.kind == UNLABELLED_KIND else [KIND_LABEL + each.kind]
    return msg.Target(
        id=wire(each.id),
        workspace=wire(each.workspace),
        package=wire(each.package),
        name=wire(each.name),
        state=getattr(msg.Target, f'STATE_{each.state.name}'),
        program=wire(each.command.program),
        arguments=wires(each.command.args),
        directory=wire(each.command.cwd),
        labels=wires((*each.labels, *kind_labels)),
        source_directory=wire(each.source_directory),
        group_by=each.grouping.group_by,
        nest_by=each.grouping.nest_by,
        split_by=each.grouping.split_by,
        split_is_regex=each.grouping.split_is_regex,
    )


def problem(each: Problem) -> Any:
    return msg.Problem(
        severity=getattr(msg.Problem, f'SEVERITY_{each.severity.name}'),
        subject=wire(each.subject),
        message=wire(each.message),
        output=wire(each.output),
    )


def result(each: CaseResult) -> Any:
    return msg.CaseResult(
        id=wire(each.id),
        status=STATUS_CODES[each.status],
        duration=float(each.duration),
        message=each.message and wire(each.message),
        failures=[
            msg.Failure(file=wire(f.file), line=f.line, message=wire(f.message))
            for f in each.failures
        ],
        round=each.round,
        attempts=each.attempts,
        flaky=each.flaky,
        leaked=each.leaked,
    )


def status(summary: Summary, running: Iterable[str] = ()) -> Any:
    return msg.RunStatus(
        run_id=summary.run_id,
        state=getattr(msg.RunStatus, f'STATE_{summary.state.name}'),
        started=float(summary.started),
        duration=float(summary.duration),
        total=summary.total,
        targets=summary.targets,
        slots=summary.slots,
        done=summary.done,
        flaky=summary.flaky,
        leaked=summary.leaked,
        errors=summary.errors,
        warnings=summary.warnings,
        exit_code=int(summary.exit_code),
        running=wires(running)[:_MOST_RUNNING],
        notes=wires([*_left_out_notes(summary.left_out), *summary.notes]),
        **{each.value: summary.counts.get(each, 0) for each in Status},
    )


def job(each: JobRecord) -> Any:
    return msg.Job(
        target=wire(each.target_id),
        slot=each.slot,
        start=float(each.start),
        duration=float(each.duration),
        cases=each.cases,
        waited_for=wire(each.waited_for),
        troubled=each.troubled,
    )


def case_history(each: CaseHistory) -> Any:
    return msg.CaseHistory(
        id=each.id,
        status=STATUS_CODES[each.status],
        duration=float(each.duration),
        run_id=each.run_id,
        recent=each.recent,
    )
