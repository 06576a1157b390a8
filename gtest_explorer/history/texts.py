"""Stored runs and results as JSON, for a client. Reading is as strict as in rows.py."""

import json
from collections.abc import Iterable

from gtest_explorer.history import rows
from gtest_explorer.results import CaseResult, CaseStory, StoredRun
from gtest_explorer.text import KEPT_OUTPUT


def results_text(results: Iterable[CaseResult], kept_output: int = 0) -> str:
    return json.dumps([rows.result_row(each, None, kept_output) for each in results])


def results_from(text: str) -> tuple[CaseResult, ...]:
    return tuple(map(rows.result_from, json.loads(text)))


def run_text(run: StoredRun, kept_output: int = 0) -> str:
    parts = {
        'summary': rows.summary_text(run.summary),
        'results': [rows.result_row(each, None, kept_output) for each in run.results],
        'problems': [rows.problem_row(each, KEPT_OUTPUT) for each in run.problems],
        'jobs': list(map(rows.job_row, run.jobs)),
    }
    return json.dumps(parts)


def run_from(text: str) -> StoredRun:
    parts = json.loads(text)
    return StoredRun(
        rows.summary_from(parts['summary']),
        tuple(map(rows.result_from, parts['results'])),
        tuple(map(rows.problem_from, parts['problems'])),
        tuple(map(rows.job_from, parts['jobs'])),
    )


def story_text(story: CaseStory) -> str:
    pairs = [(rows.summary_text(run), rows.result_row(each, None)) for run, each in story.results]
    return json.dumps({'id': story.id, 'results': pairs})


def story_from(text: str) -> CaseStory:
    story = json.loads(text)
    pairs = ((rows.summary_from(run), rows.result_from(row)) for run, row in story['results'])
    return CaseStory(story['id'], tuple(pairs))
