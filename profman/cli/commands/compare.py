"""The `compare` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from profman.cli import output, render
from profman.cli.options import (
    TIMEOUT_FLAGS,
    ProfileOrActive,
    Yes,
    complete_profile,
    declare_option,
)
from profman.cli.output import print_line, print_table, style_text
from profman.cli.registry import Invocation, register_command
from profman.evaluation import compare
from profman.evaluation.compare import DEFAULT_SAMPLE_COUNT, MAX_SAMPLE_COUNT, Comparison
from profman.evaluation.scores import Candidate
from profman.findings import Report

_BAR_WIDTH = 8
_MAX_TASK_ROWS = 8
_METRICS: dict[str, tuple[Callable[[Candidate], float], Callable[[Candidate], str]]] = {
    "Passed": (
        lambda candidate: candidate.pass_rate,
        lambda candidate: f"{candidate.passed}/{candidate.runs}",
    ),
    "Blank": (
        lambda candidate: candidate.blank / candidate.runs,
        lambda candidate: str(candidate.blank),
    ),
    "Looping": (
        lambda candidate: candidate.looping / candidate.runs,
        lambda candidate: str(candidate.looping),
    ),
    "Cut off": (
        lambda candidate: candidate.ran_out / candidate.runs,
        lambda candidate: str(candidate.ran_out),
    ),
    "Thinking": (
        lambda candidate: candidate.thinking_tokens,
        lambda candidate: f"{candidate.thinking_tokens:,} tok",
    ),
    "Time": (
        lambda candidate: round(candidate.seconds, 1),
        lambda candidate: f"{candidate.seconds:.1f} s",
    ),
    "Memory": (
        lambda candidate: candidate.memory or 0,
        lambda candidate: f"{candidate.memory / 1e9:.1f} GB" if candidate.memory else "?",
    ),
}
"""For each row label, the functions that return a candidate's value and its text."""
_RATIO_METRICS = ("Passed", "Blank", "Looping", "Cut off")


def _build_metric_rows(candidates: list[Candidate]) -> list[list[str]]:
    rows = [["", *(candidate.name for candidate in candidates)]]
    for label, (get_value, format_metric) in _METRICS.items():
        scale = 1.0
        if label not in _RATIO_METRICS:
            scale = max(map(get_value, candidates)) or 1.0
        row = [label]
        for candidate in candidates:
            bar = "█" * round(_BAR_WIDTH * get_value(candidate) / scale)
            row.append(f"{bar.ljust(_BAR_WIDTH, '·')} {format_metric(candidate)}")
        rows.append(row)
    return rows


def _build_task_rows(candidates: list[Candidate]) -> list[list[str]]:
    """Return a row for each of the first tasks with a failure, or for every task with `--verbose`."""
    tasks = dict.fromkeys(task for candidate in candidates for task in candidate.tasks)
    rows = []
    for task in tasks:
        row = [f"  {task}"]
        has_failure = False
        for candidate in candidates:
            outcomes = candidate.tasks.get(task, [])
            pass_count = outcomes.count("passed")
            row.append(f"{pass_count}/{len(outcomes)}")
            has_failure = has_failure or pass_count < len(outcomes)
        if has_failure or output.settings.verbose:
            rows.append(row)
    if output.settings.verbose:
        return rows
    return rows[:_MAX_TASK_ROWS]


def _render_previous_result(candidate: Candidate) -> None:
    previous = candidate.earlier
    if not previous:
        return
    changed = ", ".join(previous.changed)
    change_text = (
        f"Changed since: {changed}." if changed else "No change was detected since that run."
    )
    date = previous.time[: len("YYYY-MM-DD")]
    output.print_paragraph(
        "earlier: ",
        f"{candidate.name} passed {previous.passed}/{previous.runs} on {date}, "
        f"at {previous.seconds:.1f} s a reply. {change_text}",
    )


def _format_conclusion(result: Comparison, finished: list[Candidate]) -> str:
    best = finished[0]
    if not best.passed:
        return "No candidate passed any task."
    if result.clear:
        return f"{best.name} is better on these tasks."
    *tied, last = (
        candidate.name for candidate in finished if candidate.pass_rate == best.pass_rate
    )
    if tied:
        return f"{', '.join(tied)} and {last} passed equally often."
    return f"{best.name} passed more samples, but the difference is not statistically significant. Increase --samples."


def _render_comparison(result: Comparison) -> None:
    if evaluated := [candidate for candidate in result.candidates if candidate.runs]:
        header, passed, *metric_rows = _build_metric_rows(evaluated)
        print_table([header, passed, *_build_task_rows(evaluated), *metric_rows])
    for candidate in evaluated:
        _render_previous_result(candidate)
    render.print_findings_to_stderr(result)
    finished = [candidate for candidate in evaluated if candidate.complete]
    if len(finished) > 1:
        output.print_paragraph("verdict: ", _format_conclusion(result, finished))
    _print_switch_command(result.profile, finished)


def _print_switch_command(profile: str, finished: list[Candidate]) -> None:
    """Print the command that switches `profile` to the best alternative in `finished`, if any."""
    alternative = next((candidate for candidate in finished if candidate.switch), None)
    if alternative is None:
        return
    current = next((candidate for candidate in finished if candidate.name == profile), alternative)
    label = f"To switch to {alternative.name}"
    if alternative is not current and alternative.pass_rate <= current.pass_rate:
        label += " anyway"
    print_line(style_text(f"{label}:", dim=True), "\n  ", output.format_fix(alternative.switch))


@register_command("compare", _render_comparison, "compare nemo --model llama3.1:8b", TIMEOUT_FLAGS)
def run_compare(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    models: list[str] | None = declare_option(
        "NAME", "Also run the profile with this model. Repeatable.", "--model"
    ),
    others: list[str] | None = declare_option(
        "PROFILE", "Also run this profile. Repeatable.", "--with", complete=complete_profile
    ),
    suite: Path | None = declare_option("FILE", "A task suite that replaces the built-in suite."),
    samples: Annotated[
        int, Option(min=1, max=MAX_SAMPLE_COUNT, metavar="N", help="The number of runs per task.")
    ] = DEFAULT_SAMPLE_COUNT,
    yes: Yes = False,
) -> Report:
    """Run a profile against other models or profiles on the same tasks. No profile is modified."""

    def confirm_cost(cost: str) -> bool:
        invocation.spinner.stop()
        print_line(cost, err=True)
        return yes or invocation.prompt_confirmation("Continue?")

    return compare.compare_candidates(
        invocation.build_progress_options(),
        invocation.selector.select_one(profile),
        models=models or (),
        others=others or (),
        suite=suite,
        samples=samples,
        agree=confirm_cost,
    )
