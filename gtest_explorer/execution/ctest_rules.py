"""Applies CTest's rules to verdicts: WILL_FAIL, the skip code, and the three expressions."""

import re

from gtest_explorer.conditions import Rules
from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.frameworks.judge import judge
from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.ids import Id
from gtest_explorer.jobs import Cause, Ending, Job, Outcome
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.text import without_colours

_UNEXPECTED_SUCCESS = 'succeeded, but is registered with WILL_FAIL'


def judge_with_rules(job: Job, evidence: Evidence) -> Outcome:
    """Return the framework's verdicts, changed as the target's rules demand."""
    rules, ending = job.target.rules, evidence.ending
    # No rule turns a crash or a timeout into anything else.
    if ending.cause is not Cause.EXITED:
        return judge(job, evidence)
    if ending.code == rules.skip_code:
        return _skipped_by_code(job, evidence)
    # Nor does a rule excuse an exit code that comes from the user's --wrapper.
    if job.policy.wrapper and ending.code and evidence.expected_code not in (None, ending.code):
        return judge(job, evidence)
    skip = _first_match(rules.skip_expressions, _transcript(evidence.trace))
    if skip and (len(job.cases) == 1 >= len(evidence.trace.cases) or not evidence.has_begun):
        return Outcome(tuple(_skipped(CaseResult(c.id, Status.SKIPPED), skip) for c in job.cases))
    # The rule is about the registered process, and not a process that resumes after a crash.
    if rules.need_registered_process and job.registration:
        outcome = _judge_by_process(job, evidence)
    else:
        outcome = _fail_on_match(job, evidence.trace, judge(job, evidence))
    return _skip_on_match(rules, evidence.trace, outcome) if skip else outcome


def judge_fixture(job: Job, trace: Trace, ending: Ending) -> Outcome:
    """Return a problem if CTest would fail this set-up or clean-up test."""
    rules = job.target.rules
    if ending.cause is Cause.CANCELLED or ending.code == rules.skip_code:
        return Outcome()
    if ending.cause is not Cause.EXITED:
        fault = str(ending)
    elif _first_match(rules.skip_expressions, _transcript(trace)):
        fault = ''
    else:
        fault = _why_failed(rules, trace, ending)
        if rules.will_fail:
            fault = '' if fault else _UNEXPECTED_SUCCESS
    if not fault:
        return Outcome()
    message = f'this {"set-up" if rules.fixtures_setup else "clean-up"} test {fault}'
    return Outcome(problems=(Problem(Severity.ERROR, job.target.id, message, trace.outside.text),))


def overtime_problems(job: Job, ending: Ending, seconds: float) -> list[Problem]:
    """Report a registered process whose cases kept to a limit that CTest sets for them all."""
    limit = job.policy.timeout
    is_over = limit.is_from_ctest and 0 < limit.seconds < seconds and ending.cause is Cause.EXITED
    if not (is_over and job.registration and job.registration.name) or job.policy.wrapper:
        return []
    message = (
        f'its cases together ran past {limit.seconds:g} s ({limit.source}), which CTest would fail'
    )
    return [Problem(Severity.ERROR, job.target.id, message)]


def _why_failed(rules: Rules, trace: Trace, ending: Ending) -> str:
    """Return why CTest would call the process failed, before WILL_FAIL; empty if it would not."""
    if fault := _why_output_fails(rules, trace):
        return fault
    if not rules.pass_expressions:
        return str(ending) if ending.code else ''
    if _first_match(rules.pass_expressions, _transcript(trace)):
        return ''
    return f'printed nothing that matches PASS_REGULAR_EXPRESSION {rules.pass_expressions[0]}'


def _why_output_fails(rules: Rules, trace: Trace) -> str:
    if match := _first_match(rules.fail_expressions, _transcript(trace)):
        return f'printed text that matches FAIL_REGULAR_EXPRESSION {match}'
    if rules.fail_expressions and trace.transcript and trace.transcript.was_cut:
        return 'printed too much to be checked against FAIL_REGULAR_EXPRESSION'
    return ''


def _judge_by_process(job: Job, evidence: Evidence) -> Outcome:
    """Apply WILL_FAIL or a pass expression, which speak of the process and not of one case."""
    rules, trace, ending = job.target.rules, evidence.trace, evidence.ending
    fault = _why_failed(rules, trace, ending)
    outcome = judge(job, evidence, exit_excused=True)
    if bool(fault) != rules.will_fail:  # CTest would fail it.
        if fault and any(result.is_bad for result in outcome.results):
            return outcome
        message = f'the process {fault or _UNEXPECTED_SUCCESS}'
        if not outcome.results:
            return replace(outcome, problems=(Problem(Severity.ERROR, job.target.id, message),))
        return replace(outcome, results=tuple(_failed(r, message, trace) for r in outcome.results))
    # Among many cases, a pass expression hides no failure, whichever of them are selected.
    if not rules.will_fail and len(trace.cases) > 1:
        return outcome
    rule = 'WILL_FAIL' if rules.will_fail else 'PASS_REGULAR_EXPRESSION'
    results = [
        CaseResult(r.id, Status.PASSED, r.duration, f'its failure is expected by {rule}')
        if r.status is Status.FAILED
        or (r.status is Status.ERRORED and ending.code and Id.parse(r.id).name in trace.cases)
        else r
        for r in outcome.results
    ]
    return replace(outcome, results=tuple(results), problems=())


def _fail_on_match(job: Job, trace: Trace, outcome: Outcome) -> Outcome:
    """Fail the cases that printed a fail expression. If none did, the target has a problem."""
    if not (fault := _why_output_fails(job.target.rules, trace)):
        return outcome
    expressions, is_alone = job.target.rules.fail_expressions, len(outcome.results) == 1
    results = tuple(
        _failed(result, f'it {fault}', trace)
        if is_alone or _first_match(expressions, _output(result, trace))
        else result
        for result in outcome.results
    )
    outside = trace.outside.text
    if any(r.is_bad for r in results) and (is_alone or not _first_match(expressions, outside)):
        return replace(outcome, results=results)
    problem = Problem(Severity.ERROR, job.target.id, f'the process {fault}', outside)
    return replace(outcome, results=results, problems=(*outcome.problems, problem))


def _skip_on_match(rules: Rules, trace: Trace, outcome: Outcome) -> Outcome:
    """Skip the cases that printed a skip expression, or whose set-up did and then stopped them."""
    outside = _first_match(rules.skip_expressions, without_colours(trace.outside.text))
    if outside and all(result.status is Status.ERRORED for result in outcome.results):
        outcome = replace(outcome, problems=())
    results = []
    for result in outcome.results:
        own = _first_match(rules.skip_expressions, _output(result, trace))
        match = own or (outside if result.status is Status.ERRORED else '')
        results.append(_skipped(result, match) if match else result)
    return replace(outcome, results=tuple(results))


def _skipped_by_code(job: Job, evidence: Evidence) -> Outcome:
    """Skip the case that exited with the skip code, and keep the failures of the others."""
    outcome = judge(job, evidence, exit_excused=True)
    reason = f'the process exited with its SKIP_RETURN_CODE, {evidence.ending.code}'
    results = tuple(
        replace(result, status=Status.SKIPPED, message=reason)
        if not result.failures and (len(job.cases) == 1 or result.status is Status.ERRORED)
        else result
        for result in outcome.results
    )
    problems = outcome.problems if evidence.has_failed_hook else ()
    return replace(outcome, results=results, problems=problems)


def _skipped(result: CaseResult, expression: str) -> CaseResult:
    reason = f'the output matches SKIP_REGULAR_EXPRESSION {expression}'
    return CaseResult(result.id, Status.SKIPPED, result.duration, reason)


def _failed(result: CaseResult, message: str, trace: Trace) -> CaseResult:
    if result.is_bad:
        return result
    return replace(result, status=Status.FAILED, message=message, output=_output(result, trace))


def _output(result: CaseResult, trace: Trace) -> str:
    traced = trace.cases.get(Id.parse(result.id).name)
    return without_colours(traced.output if traced else result.output)


def _transcript(trace: Trace) -> str:
    return without_colours(trace.transcript.text) if trace.transcript else ''


def _first_match(expressions: tuple[str, ...], text: str) -> str:
    """Return the first expression that is found in the text, or nothing."""
    return next((each for each in expressions if re.search(each, text, re.DOTALL)), '')
