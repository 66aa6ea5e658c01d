"""`doctor`: test a model for each known failure mode, and report the first that applies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from profman.checks.static import check_profile
from profman.evaluation.doctor_steps import ModelSteps
from profman.evaluation.evidence import read_evidence
from profman.evaluation.evidence_steps import EvidenceSteps
from profman.evaluation.latency import LatencySteps, StepResult
from profman.facts import Speed
from profman.finding_codes import FindingCode
from profman.findings import Finding, Interrupted, ProfmanError, Report, filter_errors
from profman.hermes.route import MAIN
from profman.pipeline.context import Context, feature
from profman.pipeline.progress import ProgressEstimator
from profman.profile import Profile

_REASONING_QUESTION = "Is it a reasoning model?"
_MAX_TOKENS_QUESTION = "Does max_tokens run out?"
_TIMEOUT_QUESTION = "Does the first request time out?"
_TRUNCATION_QUESTION = "Are answers cut off?"
_HANDOVER_QUESTION = "Does thinking leak in a handover?"
_TOOL_TASK_QUESTION = "Does it finish a two-step tool task?"
_CACHE_QUESTION = "Do side requests empty the prompt cache?"
_INITIAL_REPLY_COUNT = 2
_REPLY_COUNTS = {_HANDOVER_QUESTION: 1, _TOOL_TASK_QUESTION: 4, _CACHE_QUESTION: 1}
"""The approximate number of replies that each slow step requests, for the progress estimate."""


@dataclass
class Step:
    """One step of `Profman.doctor`.

    Attributes:
        question: What the step tests.
        status: "failed" if it found an error, "warning" if it found another finding, "not run"
            if it was skipped, and otherwise "ok".
        detail: The answer to `question`, or the reason why the step was skipped.
    """

    question: str
    status: Literal["ok", "warning", "failed", "not run"]
    detail: str


@dataclass(kw_only=True)
class Diagnosis(Report):
    """The result of `Profman.doctor`.

    Attributes:
        steps: The steps, in the order in which they ran.
        verdict: The message of the first error, else of the first finding, else a statement
            that there is none.
        cause: The code of that finding, or "".
        fix: The fix of that finding, or "".
        speed: The speed forecast of the main route, if its rates could be measured.
    """

    steps: list[Step]
    verdict: str
    cause: str = ""
    fix: str = ""
    speed: list[Speed] = field(default_factory=list)


@feature
def diagnose_profile(context: Context, name: str) -> Diagnosis:
    """Test the main model of a profile for each known failure mode, without changing the profile.

    A question that its recent real turns have answered is not tested again.

    Args:
        name: The name of the profile.

    Returns:
        The steps and the verdict. A request that fails during a step is reported in `findings`.

    Raises:
        ProfmanError: `profile-missing`; `model-unset`, `model-missing` or `route-unsupported`
            if the route cannot run; or a server error before the first step, such as
            `server-unreachable` or `key-rejected`.
        Interrupted: On Ctrl-C. Its `partial` is the `Diagnosis` so far.
    """
    profile = context.root.read_profile(name)
    result = Diagnosis(steps=[], verdict="No problem was detected.")
    try:
        _run_steps(context, profile, result)
    except KeyboardInterrupt:
        result.verdict = "The diagnosis was interrupted before any problem was detected."
        raise Interrupted(_set_verdict(result)) from None
    return _set_verdict(result)


def _set_verdict(result: Diagnosis) -> Diagnosis:
    """Set the verdict of `result` from its first error or first finding, and return `result`."""
    findings = filter_errors(result.findings) or result.findings
    if findings:
        result.verdict = findings[0].message
        result.cause = findings[0].code
        result.fix = findings[0].fix
    return result


def _run_steps(context: Context, profile: Profile, result: Diagnosis) -> None:
    """Run every step on `profile`, adding each to `result` as soon as it ends."""
    static_findings = [finding for finding in check_profile(profile) if finding.slot in ("", MAIN)]
    estimator = ProgressEstimator(_INITIAL_REPLY_COUNT + sum(_REPLY_COUNTS.values()))
    context.progress(
        estimator.start_stage(f"Trying {profile.routes[MAIN].model}", _INITIAL_REPLY_COUNT)
    )
    evidence_steps = EvidenceSteps(read_evidence(context.root, profile))
    model_steps = ModelSteps(context.servers, profile)
    latency_steps = LatencySteps(
        model_steps.runner, profile, model_steps.observation, model_steps.reply
    )
    result.speed = [latency_steps.turn_forecast.speed] if latency_steps.turn_forecast else []
    step_by_question: dict[str, Callable[[], StepResult]] = {
        "Can it start?": lambda: model_steps.check_startup(static_findings),
        "Does it fail in real use?": evidence_steps.check_real_turns,
        _REASONING_QUESTION: model_steps.detect_reasoning,
        "Where does its thinking arrive?": model_steps.locate_thinking,
        _MAX_TOKENS_QUESTION: model_steps.check_max_tokens,
        _TIMEOUT_QUESTION: lambda: model_steps.check_first_request(latency_steps.turn_forecast),
        _TRUNCATION_QUESTION: model_steps.check_truncation,
        _HANDOVER_QUESTION: model_steps.check_handover,
        "Do tools reach the prompt?": model_steps.check_tool_delivery,
        _TOOL_TASK_QUESTION: model_steps.check_tool_use,
        "Is earlier thinking kept?": model_steps.check_thinking_replay,
        "Does a long prompt arrive whole?": model_steps.check_long_prompt,
        "Does Hermes send what is set?": lambda: _check_hermes_trace(context, profile),
        "Where does the time go?": latency_steps.check_first_turn,
        _CACHE_QUESTION: latency_steps.check_prompt_cache,
        "Do its models evict each other?": latency_steps.check_eviction,
        "Is anything else wrong?": lambda: model_steps.list_remaining_findings(result.findings),
    }
    recorded_results = {
        _REASONING_QUESTION: evidence_steps.detect_reasoning(),
        _MAX_TOKENS_QUESTION: evidence_steps.check_max_tokens(model_steps.live_findings),
        _TIMEOUT_QUESTION: evidence_steps.check_first_request(),
        _TRUNCATION_QUESTION: evidence_steps.check_truncation(),
        _TOOL_TASK_QUESTION: evidence_steps.check_tool_use(),
    }
    for question, run_step in step_by_question.items():
        if question in _REPLY_COUNTS:
            stage = estimator.start_stage(question.rstrip("?"), _REPLY_COUNTS[question])
            context.progress(stage)
            model_steps.runner.stage = str(stage)
        try:
            step_result = recorded_results.get(question) or run_step()
        except ProfmanError as failure:
            if failure.code == FindingCode.ROUTE_UNSUPPORTED:
                step_result = str(failure)
            else:
                step_result = ("a request failed", failure.findings)
        if isinstance(step_result, str):
            result.steps.append(Step(question, "not run", step_result))
            continue
        detail, findings = step_result
        result.findings += [finding.with_location(profile.name, MAIN) for finding in findings]
        result.steps.append(Step(question, _get_step_status(findings), detail))


def _check_hermes_trace(context: Context, profile: Profile) -> StepResult:
    context.progress("Rehearsing with Hermes")
    report = context.verifier.verify_profiles([profile])
    if differences := [finding for finding in report.findings if finding.level != "note"]:
        return "no", differences
    if report.verified:
        return "yes, in a rehearsal", []
    return report.findings[0].message.rstrip(".")


def _get_step_status(findings: list[Finding]) -> Literal["ok", "warning", "failed"]:
    if filter_errors(findings):
        return "failed"
    return "warning" if findings else "ok"
