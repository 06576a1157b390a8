"""The JSON of `list`, `run` and `show`. Keys may be added, and are never removed."""

import json
from typing import Any, TextIO

from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.events import (
    CaseFinished,
    CaseRetrying,
    CaseStarted,
    Event,
    Output,
    ProblemFound,
    RunFinished,
    RunStarted,
)
from gtest_explorer.model import Listing, Problem
from gtest_explorer.plain_data import fields
from gtest_explorer.results import CaseHistory, CaseResult, CaseStory, Status, StoredRun, Summary
from gtest_explorer.text import KEPT_OUTPUT, shorten

VERSION = 1
Json = dict[str, Any]


def dumps(data: Json) -> str:
    return json.dumps({'version': VERSION, **data}) + '\n'


def listing_json(listing: Listing, *, explain: bool) -> Json:
    targets = {target.id: target for target in listing.targets}
    data: Json = {
        'cases': [
            {
                'id': case.id,
                'package': targets[case.target_id].package,
                'target': targets[case.target_id].name,
                'kind': case.kind or targets[case.target_id].kind,
                'suite': case.suite,
                'name': case.name,
                'file': case.file or None,
                'line': case.line or None,
                'disabled': case.disabled or bool(case.skip_reason),
                'namespace': case.namespace or None,
            }
            for case in listing.cases
        ],
        'targets': [
            {
                'id': target.id,
                'workspace': target.workspace,
                'package': target.package,
                'name': target.name,
                'kind': target.kind,
                'state': target.state.value,
                'path': target.command.program,
                'args': target.command.args,
                'cwd': target.command.cwd,
                'labels': target.labels,
            }
            for target in listing.targets
        ],
        'problems': list(map(problem_json, listing.problems)),
        'left_out': dict(listing.left_out),
    }
    return {**data, 'explanation': list(map(vars, listing.notes))} if explain else data


def stored_run_json(run: StoredRun) -> Json:
    return {
        **summary_json(run.summary),
        'results': list(map(_result, run.results)),
        'problems': list(map(problem_json, run.problems)),
    }


def diagnosis_json(found: Diagnosis, reproduce: str) -> Json:
    keys = ('id', 'cause', 'tries', 'failures', 'culprits', 'sentence')
    return {
        **{key: getattr(found, key) for key in keys},
        'reproduce': reproduce,
        'confirmed': found.is_confirmed,
    }


def story_json(story: CaseStory) -> Json:
    since, last = story.failing_since, story.results[-1:]
    return {
        'id': story.id,
        'verdicts': [
            {
                'status': r.status.value,
                'duration': r.duration,
                'round': r.round,
                'flaky': r.flaky,
                'cached': r.cached,
                'message': r.message,
                'run': summary_json(run),
            }
            for run, r in story.results
        ],
        'failing_since': since and since.run_id,
        'output': ''.join(result.output for _, result in last),
    }


def case_history_json(case: CaseHistory) -> Json:
    return {**{f.name: getattr(case, f.name) for f in fields(case)}, 'status': case.status.value}


def summary_json(summary: Summary) -> Json:
    return {
        'run_id': summary.run_id,
        'state': summary.state.value,
        'started': summary.started,
        'duration': round(summary.duration, 6),
        'total': summary.total,
        'counts': {status.value: summary.counts.get(status, 0) for status in Status},
        'flaky': summary.flaky,
        'leaked': summary.leaked,
        'cached': summary.cached,
        'quarantined': summary.quarantined,
        'saved_seconds': round(summary.saved_seconds, 6),
        'explanation': [{'subject': id_, 'text': why} for id_, why in summary.explanation.items()],
        'errors': summary.errors,
        'notes': summary.notes,
        'left_out': dict(summary.left_out),
        'exit_code': int(summary.exit_code),
        'command': summary.invocation.command,
        'seed': summary.invocation.seed or None,
        'host': summary.host,
        'commits': [{'repository': r, 'commit': c} for r, c in summary.commits.items()],
    }


class JsonReporter:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def report(self, events: list[Event]) -> None:
        if lines := [dumps(data) for data in map(event_json, events) if data]:
            self._stream.write(''.join(lines))
            self._stream.flush()

    def close(self) -> None:
        pass


def event_json(event: Event) -> Json | None:
    match event:
        case CaseStarted(id_):
            return {'event': 'case_started', 'id': id_}
        case CaseFinished(result):
            return {'event': 'case_finished', **_result(result)}
        case CaseRetrying(result, circumstances):
            return {'event': 'case_retrying', **_result(result), 'circumstances': circumstances}
        case Output(target_id, id_, text):
            return {'event': 'output', 'id': id_ or None, 'target': target_id, 'text': text}
        case ProblemFound(problem):
            return {'event': 'problem', **problem_json(problem)}
        case RunStarted(summary):
            keys = ('run_id', 'started', 'total', 'targets', 'slots', 'notes')
            return {'event': 'run_started', **{key: getattr(summary, key) for key in keys}}
        case RunFinished(summary):
            return {'event': 'run_finished', **summary_json(summary)}
    return None


def _result(result: CaseResult) -> Json:
    return {
        'id': result.id,
        'status': result.status.value,
        'duration': round(result.duration, 6),
        'message': result.message,
        'failures': [
            {'file': each.file or None, 'line': each.line or None, 'message': each.message}
            for each in result.failures
        ],
        'output': shorten(result.output, KEPT_OUTPUT) if result.is_bad or result.flaky else '',
        'flaky': result.flaky,
        'leaked': result.leaked,
        'attempts': result.attempts,
        'round': result.round,
        'host': result.host or None,
        'artifacts': [{'name': name, 'path': path} for name, path in result.artifacts],
        'cached': result.cached,
        'cached_from': result.cached_from or None,
        'quarantined': result.quarantined,
        'quarantine': result.quarantine or None,
    }


def problem_json(problem: Problem) -> Json:
    return {
        'severity': problem.severity.value,
        'subject': problem.subject,
        'message': problem.message,
        'output': problem.output,
    }
