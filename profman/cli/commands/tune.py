"""The `tune` command."""

from profman.cli import render
from profman.cli.options import TIMEOUT_FLAGS, WRITE_FLAGS, ProfileOrActive, declare_flag
from profman.cli.output import print_line, print_table, style_text
from profman.cli.registry import Invocation, register_command
from profman.evaluation import tune
from profman.evaluation.tune import Calibration, Measurement
from profman.findings import Report

_BAR_WIDTH = 30


def _format_row(measurement: Measurement, max_token_count: int) -> tuple[str, ...]:
    bar = "█" * max(1, round(_BAR_WIDTH * measurement.tokens / max_token_count))
    outcome: str = measurement.outcome
    if measurement.ran_out_at:
        outcome += f", after exhausting max_tokens {measurement.ran_out_at:,}"
    if measurement.failures:
        outcome += f" ({measurement.failures} of {measurement.runs} runs failed)"
    tokens = f"{measurement.tokens:>6,}"
    duration = f"{measurement.seconds:5.1f} s" if measurement.runs else ""
    return measurement.task, bar, tokens, duration, outcome


def _render_calibration(result: Calibration) -> None:
    measurements = [*result.tasks, *result.traps]
    max_token_count = max([1, *(measurement.tokens for measurement in measurements)])
    rows = [_format_row(measurement, max_token_count) for measurement in measurements]
    print_table([("TASK", "", "TOKENS", "   TIME", ""), *rows])
    message_by_verdict = {
        "disciplined": "The model finished these runs within a moderate max_tokens.",
        "needs room": "The model answers correctly, but requires a large max_tokens.",
        "replace": "The model should be replaced by a larger one.",
        "interrupted": "There is no verdict, since not every task was run.",
    }
    print_line("\n", style_text(message_by_verdict[result.verdict], bold=True))
    if result.max_tokens:
        message = f"Recommended: max_tokens {result.max_tokens:,}, timeout {result.timeout}."
        if not result.applied:
            message += " Add --apply to save these values."
        print_line(message)
    render.print_changes(result.changes)
    render.print_speeds(result.speed)
    render.print_findings_to_stderr(result)
    if result.saved:
        print_line(style_text("Saved.", "green", bold=True))


@register_command("tune", _render_calibration, "tune nemo --apply", TIMEOUT_FLAGS, WRITE_FLAGS)
def run_tune(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    apply: bool = declare_flag("--apply", help="Save the recommendation."),
) -> Report:
    """Measure the max_tokens and timeout that the model requires."""
    invocation.selector.is_write = apply
    return tune.tune_profile(
        invocation.build_progress_options(), invocation.selector.select_one(profile), apply=apply
    )
