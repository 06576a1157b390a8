"""Sends each process's coverage counts to a folder of its own, and not into the build."""

import json
import tempfile
from pathlib import Path

from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.model import Command, Problem, Severity
from gtest_explorer.plain_data import replace

# In each process's folder: the ids of its cases, and the tree of its .gcda files.
CASES_FILE, COUNTS = 'cases.json', 'counts'


def counting(job: Job, plain: Command) -> Command:
    if not (parent := job.policy.counts_folder):
        return plain
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / CASES_FILE).write_text(json.dumps([case.id for case in job.cases]))
    env = {'GCOV_PREFIX': str(folder / COUNTS), 'GCOV_PREFIX_STRIP': '0'}
    return replace(plain, env={**plain.env, **env})


def lost_counts(job: Job, ending: Ending, evidence: Evidence) -> list[Problem]:
    """Warn of a process that ended without writing its counts."""
    is_orderly = ending.cause is Cause.EXITED and evidence.expected_code is not None
    if is_orderly or not job.policy.counts_folder:
        return []
    message = f'coverage may lack all that one of its processes ran, as that {ending}'
    return [Problem(Severity.WARNING, job.target.id, message)]
