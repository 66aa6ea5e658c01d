"""`tune`: measure a model on a set of tasks, and recommend max_tokens and a timeout."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from profman.agent.runner import Runner
from profman.evaluation.evidence import MIN_CONCLUSIVE_TURN_COUNT, Evidence, read_evidence
from profman.evaluation.sampler import Sample, run_sample
from profman.evaluation.tasks import Task
from profman.facts import Speed
from profman.finding_codes import FindingCode
from profman.findings import Finding, Interrupted, Report, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_count
from profman.hermes.prompt import DEFAULT_PROMPT_TOKENS
from profman.hermes.route import MAIN, Route
from profman.pipeline.commit import edit_profiles
from profman.pipeline.context import Context, feature
from profman.pipeline.progress import ProgressEstimator
from profman.pipeline.slot_setup import set_up_slot
from profman.planning.draft import Draft
from profman.request import Request
from profman.store.plan import Change

TASKS = {
    "fact": "What is the capital of France?",
    "short logic": "All of Ben's pets but two are cats, and all but two are dogs. "
    "He has only cats and dogs. How many pets has he?",
    "function": "Write a Python function that merges overlapping intervals in a list of (start, end) pairs.",
    "proof": "Prove that the square root of 2 is irrational.",
    "multi-step": "A shop buys 240 mugs at $3 each. 5% break. "
    "It sells three quarters of the rest at $8, and the others at half that. What is its profit?",
}
REASONING_TRAP = (
    "A car covers 120 miles in 2 hours, stops for 30 minutes, then covers 180 miles in 3 hours. "
    "What is its average speed over the whole trip, in mph?"
)
KNOWLEDGE_TRAP = "What are the mirrors of the James Webb Space Telescope made of?"

_PROGRESS_WEIGHTS = dict.fromkeys((*TASKS, "reasoning trap", "knowledge trap"), 3) | {"fact": 1}
MIN_MAX_TOKENS = 1024
MAX_MEASURED_TOKENS = 32_768
_STANDALONE_PROMPT_TOKENS = 1024
_MAX_DISCIPLINED_TOKENS = 4096
"""The largest recommended max_tokens at which the verdict is still "disciplined"."""
_TIMEOUT_FACTOR = 3
"""The ratio of the recommended timeout to the time to the first token."""
_TIMEOUT_STEP_SECONDS = 30
_UNFINISHED_OUTCOMES = ("ran out", "looping", "no answer")
_UNCERTAINTY_PATTERN = re.compile(
    r"not (sure|certain)|unsure|(n['\u2019]t|not) know", re.IGNORECASE
)

Outcome = Literal["answered", "ran out", "looping", "no answer", "right", "wrong", "unsure"]


@dataclass
class Measurement:
    """The result of one task of `Profman.tune`.

    Attributes:
        task: The name of the task.
        tokens: The completion tokens of the reply.
        seconds: The duration of the reply.
        outcome: How the reply ended, or its grade if the task has an expected answer.
        ran_out_at: The max_tokens that a previous attempt exhausted, if the next attempt used
            fewer tokens. Otherwise 0.
        runs: The number of runs, or 0 for a reply of real use. A task that fails is repeated until
            two runs agree.
        failures: The number of runs that failed.
    """

    task: str
    tokens: int
    seconds: float
    outcome: Outcome
    ran_out_at: int = 0
    runs: int = 1
    failures: int = 0

    @property
    def required_tokens(self) -> int:
        """The tokens that the task requires. A truncated attempt counts as twice its max_tokens."""
        return max(self.tokens, 2 * self.ran_out_at)


@dataclass(kw_only=True)
class Calibration(Report):
    """The result of `Profman.tune`.

    Attributes:
        tasks: The measurements of the ungraded tasks.
        traps: The measurements of the reasoning trap and the knowledge trap, which are graded.
        max_tokens: The recommended max_tokens, or None if no task was answered or on Ctrl-C.
        timeout: The recommended timeout in seconds.
        verdict: "replace" if a task failed twice, "needs room" if the model needs a large
            max_tokens, "interrupted" on Ctrl-C, and otherwise "disciplined".
        speed: The speed forecasts of the check that ran when the values were applied.
        changes: The changes to the profile.
        applied: Whether the recommendation was applied.
        saved: Whether changes were written to disk.
    """

    tasks: list[Measurement]
    traps: list[Measurement]
    max_tokens: int | None
    timeout: int
    verdict: Literal["disciplined", "needs room", "replace", "interrupted"]
    speed: list[Speed] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    applied: bool = False
    saved: bool = False


@feature
def tune_profile(context: Context, name: str, *, apply: bool = False) -> Calibration:
    """Measure the main model of a profile, and recommend max_tokens and a timeout.

    The values are at least those that its recent real turns need.

    Args:
        name: The name of the profile.
        apply: Whether to save the recommendation, unless the result has an error. `max_tokens`
            is saved only if the profile is standalone, already sets it, or had turns that the
            server's own limit truncated.

    Returns:
        The measurements and the recommendation. If the model answers no task, `findings` has
        the error `no-answer`.

    Raises:
        ProfmanError: `profile-missing`; `model-unset`, `model-missing` or `route-unsupported`
            if the route cannot run; a server error, such as `server-unreachable`,
            `key-rejected` or `model-silent`; or, with `apply`, the error of a check that
            prevents the save.
        Interrupted: On Ctrl-C while measuring. Its `partial` is the `Calibration` so far.
    """
    profile = context.root.read_profile(name)
    runner = Runner(context.servers, profile.routes[MAIN], profile.persona)
    evidence = read_evidence(context.root, profile)
    tasks: list[Measurement] = []
    traps: list[Measurement] = []
    try:
        result = _calibrate_model(runner, evidence, tasks, traps)
    except KeyboardInterrupt:
        timeout = round(runner.route.probe_timeout)
        partial_result = Calibration(
            tasks=tasks, traps=traps, max_tokens=None, timeout=timeout, verdict="interrupted"
        )
        raise Interrupted(partial_result) from None

    def apply_calibration(draft: Draft) -> None:
        route = runner.route
        options: dict[str, int | None] = {"timeout": result.timeout}
        if route.standalone or route.explicit_max_tokens or evidence.min_max_tokens:
            options["max_tokens"] = result.max_tokens
        else:
            message = (
                "max_tokens stays unset, so that Hermes can raise it when a reply is truncated."
            )
            draft.add_note(
                FindingCode.INTENT_NOT_CARRIED,
                message,
                route.build_fix(max_tokens=str(result.max_tokens)),
            )
        set_up_slot(
            context.optional_servers, draft, MAIN, Request.from_options(options, revalidate=False)
        )
        draft.state.tuned_model = draft.get_base_model(runner.route.model)
        draft.state.tuned_digest = runner.model.digest

    if apply and result.ok:
        changed = edit_profiles(context, f"tune {profile.name} --apply", [name], apply_calibration)
        result.applied = True
        result.changes = changed.changes
        result.saved = changed.saved
        result.findings += changed.findings
        result.speed = changed.speed
    return result


def _calibrate_model(
    runner: Runner, evidence: Evidence, tasks: list[Measurement], traps: list[Measurement]
) -> Calibration:
    """Run what `evidence` leaves open, and return the recommendation.

    Each measurement is appended to `tasks` or `traps` at once, so that Ctrl-C does not lose it.
    """
    route = runner.route
    load = runner.servers.load_model(route)
    token_limit = _compute_token_limit(route, load.served_context_length or route.context)
    _measure_all_tasks(runner, evidence, min(token_limit, MAX_MEASURED_TOKENS), tasks, traps)
    reasoning_trap, knowledge_trap = traps
    measurements = [*tasks, *traps]
    reasoning_tasks = [*tasks, reasoning_trap]

    required_tokens = _get_required_tokens(tasks, "answered")
    if required_tokens:
        trap_tokens = _get_required_tokens([reasoning_trap, knowledge_trap], "right")
        required_tokens = max(required_tokens, trap_tokens)
    max_tokens = max(MIN_MAX_TOKENS, 2 * required_tokens, evidence.min_max_tokens)
    if any(measurement.outcome == "ran out" for measurement in reasoning_tasks):
        max_tokens = max(max_tokens, route.explicit_max_tokens or 0)
    max_tokens = min(max_tokens, token_limit)

    result = Calibration(
        tasks=tasks,
        traps=traps,
        max_tokens=max_tokens if required_tokens else None,
        timeout=_recommend_timeout(route, evidence, load.reply.first_token_seconds),
        verdict="disciplined",
    )
    is_erratic = any(measurement.ran_out_at for measurement in reasoning_tasks)
    is_verbose = 2 * required_tokens > min(route.max_tokens or math.inf, _MAX_DISCIPLINED_TOKENS)
    if any(measurement.failures > 1 for measurement in measurements):
        result.verdict = "replace"
    elif is_erratic or is_verbose or evidence.list_findings("truncated"):
        result.verdict = "needs room"

    result.findings += _list_unaddressed_findings(evidence)
    result.findings += _check_failures(route, measurements, required_tokens)
    if knowledge_trap.outcome == "wrong":
        message = (
            f"{route.model} fabricated an answer to a factual question. Provide a search tool."
        )
        result.findings.append(build_note(FindingCode.MODEL_WEAK, message))
    if required_tokens and max_tokens < 2 * required_tokens:
        message = f"The context length limits max_tokens to {max_tokens:,}."
        result.findings.append(
            build_warning(FindingCode.WINDOW_FULL, message, route.build_fix(context="N"))
        )
    return result


def _compute_token_limit(route: Route, context_length: int | None) -> int:
    """Return the largest max_tokens to recommend, given `context_length` and the prompt size."""
    if not context_length:
        return 2 * MAX_MEASURED_TOKENS
    prompt_tokens = _STANDALONE_PROMPT_TOKENS if route.standalone else DEFAULT_PROMPT_TOKENS
    return max(context_length - prompt_tokens, context_length // 2)


def _measure_all_tasks(
    runner: Runner,
    evidence: Evidence,
    token_limit: int,
    tasks: list[Measurement],
    traps: list[Measurement],
) -> None:
    """Append the longest real reply and the measurements of `TASKS` to `tasks`, and fill `traps`.

    `TASKS` are skipped if there are enough real replies.
    """
    real_replies = evidence.tally.completion_tokens
    if real_replies:
        name = f"longest of {format_count(real_replies.total(), 'real turn')}"
        tasks.append(Measurement(name, max(real_replies), 0, "answered", runs=0))
    prompts = {} if real_replies.total() >= MIN_CONCLUSIVE_TURN_COUNT else TASKS
    names = (*prompts, "reasoning trap", "knowledge trap")
    estimator = ProgressEstimator(sum(_PROGRESS_WEIGHTS[name] for name in names))

    def measure_task(task: Task, task_limit: int, failure_outcomes: tuple[str, ...]) -> Measurement:
        runner.stage = estimator.start_stage(f"Measuring {task.name}", _PROGRESS_WEIGHTS[task.name])
        return _measure_with_retries(runner, task, task_limit, failure_outcomes)

    for name, prompt in prompts.items():
        tasks.append(measure_task(Task(prompt, name), token_limit, _UNFINISHED_OUTCOMES))
    # A model that lacks a fact can speculate indefinitely, so the knowledge trap is limited to
    # the current or the recommended max_tokens.
    required_tokens = _get_required_tokens(tasks, "answered")
    knowledge_limit = max(
        MIN_MAX_TOKENS, 2 * required_tokens, runner.route.explicit_max_tokens or 0
    )
    reasoning_trap = Task(REASONING_TRAP, "reasoning trap", matches=r"54[.,]5|54 6/11|600 ?/ ?11")
    failure_outcomes = (*_UNFINISHED_OUTCOMES, "wrong", "unsure")
    traps.append(measure_task(reasoning_trap, token_limit, failure_outcomes))
    knowledge_trap = Task(KNOWLEDGE_TRAP, "knowledge trap", matches="(?i)beryllium")
    knowledge_limit = min(knowledge_limit, token_limit)
    traps.append(measure_task(knowledge_trap, knowledge_limit, _UNFINISHED_OUTCOMES))


def _list_unaddressed_findings(evidence: Evidence) -> list[Finding]:
    """Return the findings of the real problems that neither max_tokens nor a timeout ends."""
    return [
        problem.finding
        for problem in evidence.problems
        if problem.remedy and not (problem.remedy.max_tokens or problem.remedy.timeout)
    ]


def _get_required_tokens(measurements: list[Measurement], outcome: Outcome) -> int:
    """Return the largest token requirement of the `measurements` with `outcome`, or 0."""
    matching = [measurement for measurement in measurements if measurement.outcome == outcome]
    return max((measurement.required_tokens for measurement in matching), default=0)


def _recommend_timeout(route: Route, evidence: Evidence, first_token_seconds: float) -> int:
    first_token_seconds = max([first_token_seconds, *evidence.tally.first_token_seconds])
    step_count = math.ceil(_TIMEOUT_FACTOR * first_token_seconds / _TIMEOUT_STEP_SECONDS)
    # The timeout is never lowered: the model may have been loaded already, and shell commands
    # use the same value.
    return max(round(route.probe_timeout), step_count * _TIMEOUT_STEP_SECONDS, evidence.min_timeout)


def _check_failures(
    route: Route, measurements: list[Measurement], required_tokens: int
) -> Iterator[Finding]:
    failed_tasks = [measurement.task for measurement in measurements if measurement.failures > 1]
    flaky_tasks = [measurement.task for measurement in measurements if measurement.failures == 1]
    if not required_tokens:
        fix = build_fix(Operation.DOCTOR, profile=route.profile)
        yield build_error(FindingCode.NO_ANSWER, f"{route.model} answered none of the tasks.", fix)
    elif failed_tasks:
        message = f"{route.model} failed these tasks twice: {', '.join(failed_tasks)}."
        yield build_warning(FindingCode.MODEL_WEAK, message, "Choose a larger model.")
    elif flaky_tasks:
        message = (
            f"{route.model} failed one of three runs of these tasks: {', '.join(flaky_tasks)}. "
            "The sample is too small to be conclusive."
        )
        fix = build_fix(Operation.COMPARE, profile=route.profile)
        yield build_note(FindingCode.MODEL_WEAK, message, fix)


def _measure_with_retries(
    runner: Runner, task: Task, token_limit: int, failure_outcomes: tuple[str, ...]
) -> Measurement:
    """Measure `task`. If the first run fails, repeat it until two runs pass or two fail."""
    passed: list[Measurement] = []
    failed: list[Measurement] = []
    while len(failed) < 2 and len(passed) <= len(failed):
        measurement = _measure_task(runner, task, token_limit)
        if measurement.outcome in failure_outcomes:
            failed.append(measurement)
        else:
            passed.append(measurement)
    representative = (
        failed[-1] if len(failed) > 1 else max(passed, key=lambda run: run.required_tokens)
    )
    return replace(representative, runs=len(passed) + len(failed), failures=len(failed))


def _measure_task(runner: Runner, task: Task, token_limit: int) -> Measurement:
    """Run `task`, and quadruple max_tokens up to `token_limit` while the reply is truncated."""
    max_tokens = min(MIN_MAX_TOKENS, token_limit)
    exhausted_max_tokens = 0
    sample = run_sample(runner, task, max_tokens)
    while sample.outcome == "ran out" and max_tokens < token_limit:
        exhausted_max_tokens = max_tokens
        max_tokens = min(4 * max_tokens, token_limit)
        sample = run_sample(runner, task, max_tokens)
    ran_out_at = exhausted_max_tokens if exhausted_max_tokens > sample.tokens else 0
    outcome = _classify_sample(task, sample)
    return Measurement(task.name, sample.tokens, round(sample.seconds, 1), outcome, ran_out_at)


def _classify_sample(task: Task, sample: Sample) -> Outcome:
    if sample.outcome == "passed":
        return "right" if task.matches else "answered"
    if sample.outcome == "wrong" and _UNCERTAINTY_PATTERN.search(sample.answer):
        return "unsure"
    return "no answer" if sample.outcome == "blank" else sample.outcome
