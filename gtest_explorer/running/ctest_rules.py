"""Lets a registration's WILL_FAIL, skip code and expressions have their say on a verdict."""

import re
from dataclasses import replace

from gtest_explorer.model import Problem, Severity
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.running.job import Job, Outcome
from gtest_explorer.running.verdict import Evidence, describe_end, judge
from gtest_explorer.text import without_colours


def judge_with_rules(job: Job, evidence: Evidence) -> Outcome:
    rules = job.target.rules
    # No rule turns a crash or a timeout into anything else.
    if evidence.code < 0 or evidence.timed_out or evidence.cancelled:
        return judge(job, evidence)
    if evidence.code == rules.skip_code:
        outcome = judge(job, replace(evidence, exit_excused=True))
        return _skipped_by_code(job, evidence, outcome)
    if job.policy.wrapper and _is_not_google_tests_code(evidence):
        return judge(job, evidence)
    transcript = _transcript(evidence)
    skips = _first_match(rules.skip_expressions, transcript)
    if skips and (len(job.cases) == 1 or not evidence.began):
        reason = f'the output matches SKIP_REGULAR_EXPRESSION {skips}'
        return Outcome(tuple(CaseResult(c.id, Status.SKIPPED, message=reason) for c in job.cases))
    # What is left of a process that crashed is not the process that was registered.
    is_registered_process = job.as_registered or len(job.target.filters) > 1
    if rules.judge_whole_process and is_registered_process:
        outcome = _judge_whole(job, evidence, transcript)
    else:
        outcome = _fail_on_match(job, evidence, judge(job, evidence), transcript)
    return _skip_on_match(job, evidence, outcome) if skips else outcome


def judge_fixture(job: Job, evidence: Evidence) -> Outcome:
    """A fixture is any program, and is judged as CTest would judge it."""
    rules, transcript = job.target.rules, _transcript(evidence)
    if evidence.cancelled or evidence.code == rules.skip_code:
        return Outcome()
    if evidence.code < 0 or evidence.timed_out:
        fault = describe_end(job, evidence)[1]
    elif _first_match(rules.skip_expressions, transcript):
        fault = ''
    else:
        fault = _fault(job, evidence, transcript)
        if rules.will_fail:
            fault = '' if fault else 'succeeded, but is registered with WILL_FAIL'
    if not fault:
        return Outcome()
    role = 'set-up' if rules.fixtures_setup else 'clean-up'
    message, output = f'this {role} test {fault}', evidence.trace.outside.text
    return Outcome(problems=(Problem(Severity.ERROR, job.target.id, message, output),))


def _is_not_google_tests_code(evidence: Evidence) -> bool:
    """A rule speaks of the test, and knows nothing of a wrapper around it."""
    if not (evidence.report and evidence.code):
        return False
    return evidence.code != any(case.failures for case in evidence.report.cases.values())


def _fault(job: Job, evidence: Evidence, transcript: str) -> str:
    """Why CTest would call the process failed, before WILL_FAIL; empty if it would not."""
    rules = job.target.rules
    if fault := _expression_fault(job, evidence, transcript):
        return fault
    if not rules.pass_expressions:
        return describe_end(job, evidence)[1] if evidence.code else ''
    if _first_match(rules.pass_expressions, transcript):
        return ''
    return f'printed nothing that matches PASS_REGULAR_EXPRESSION {rules.pass_expressions[0]}'


def _expression_fault(job: Job, evidence: Evidence, transcript: str) -> str:
    expressions = job.target.rules.fail_expressions
    if match := _first_match(expressions, transcript):
        return f'printed text that matches FAIL_REGULAR_EXPRESSION {match}'
    if expressions and evidence.trace.transcript and evidence.trace.transcript.was_cut:
        return 'printed too much to be checked against FAIL_REGULAR_EXPRESSION'
    return ''


def _judge_whole(job: Job, evidence: Evidence, transcript: str) -> Outcome:
    rules = job.target.rules
    fault = _fault(job, evidence, transcript)
    outcome = judge(job, replace(evidence, exit_excused=True))
    if bool(fault) != rules.will_fail:
        message = f'the process {fault or "succeeded, but is registered with WILL_FAIL"}'
        if any(result.is_bad for result in outcome.results) and fault:
            return outcome
        results = [_failed(r, message, evidence) for r in outcome.results]
        return replace(outcome, results=tuple(results))
    # A pass expression for many cases hides no failure, whichever of them are selected.
    if not rules.will_fail and job.as_registered and len(job.target.cases) > 1:
        return outcome
    rule = 'WILL_FAIL' if rules.will_fail else 'PASS_REGULAR_EXPRESSION'
    results = [
        CaseResult(r.id, Status.PASSED, r.duration, f'its failure is expected by {rule}')
        if r.status is Status.FAILED
        or (r.status is Status.ERRORED and evidence.code and _was_seen(r, evidence))
        else r
        for r in outcome.results
    ]
    return replace(outcome, results=tuple(results), problems=())


def _fail_on_match(job: Job, evidence: Evidence, outcome: Outcome, transcript: str) -> Outcome:
    fault = _expression_fault(job, evidence, transcript)
    if not fault:
        return outcome
    expressions, alone = job.target.rules.fail_expressions, len(outcome.results) == 1
    results = tuple(
        _failed(result, f'it {fault}', evidence)
        if not result.is_bad and (alone or _first_match(expressions, _output(result, evidence)))
        else result
        for result in outcome.results
    )
    outside = evidence.trace.outside.text
    if any(r.is_bad for r in results) and (alone or not _first_match(expressions, outside)):
        return replace(outcome, results=results)
    problem = Problem(Severity.ERROR, job.target.id, f'the process {fault}', outside)
    return replace(outcome, results=results, problems=(*outcome.problems, problem))


def _skip_on_match(job: Job, evidence: Evidence, outcome: Outcome) -> Outcome:
    """In a batch, a case is skipped by its own output, or by a set-up that stopped it."""
    expressions = job.target.rules.skip_expressions
    outside = _first_match(expressions, without_colours(evidence.trace.outside.text))
    if outside and all(result.status is Status.ERRORED for result in outcome.results):
        outcome = replace(outcome, problems=())
    results = []
    for result in outcome.results:
        own = _first_match(expressions, _output(result, evidence))
        if match := own or (outside if result.status is Status.ERRORED else ''):
            reason = f'the output matches SKIP_REGULAR_EXPRESSION {match}'
            result = CaseResult(result.id, Status.SKIPPED, result.duration, reason)
        results.append(result)
    return replace(outcome, results=tuple(results))


def _skipped_by_code(job: Job, evidence: Evidence, outcome: Outcome) -> Outcome:
    reason = f'the process exited with its SKIP_RETURN_CODE, {evidence.code}'
    alone = len(job.cases) == 1
    results = tuple(
        replace(result, status=Status.SKIPPED, message=reason)
        if not result.failures and (alone or result.status is Status.ERRORED)
        else result
        for result in outcome.results
    )
    problems = outcome.problems if evidence.trace.fixture_failures else ()
    return replace(outcome, results=results, problems=problems)


def _failed(result: CaseResult, message: str, evidence: Evidence) -> CaseResult:
    if result.is_bad:
        return result
    return replace(result, status=Status.FAILED, message=message, output=_output(result, evidence))


def _was_seen(result: CaseResult, evidence: Evidence) -> bool:
    return result.id.partition('::')[2] in evidence.trace.sightings


def _output(result: CaseResult, evidence: Evidence) -> str:
    sighting = evidence.trace.sightings.get(result.id.partition('::')[2])
    return without_colours(sighting.output if sighting else result.output)


def _transcript(evidence: Evidence) -> str:
    return without_colours(evidence.trace.transcript.text) if evidence.trace.transcript else ''


def _first_match(expressions: tuple[str, ...], text: str) -> str:
    return next((each for each in expressions if re.search(each, text, re.DOTALL)), '')
