"""The `stats` command."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Annotated

from typer import Option

from profman.cli import output
from profman.cli.options import AllProfiles, ProfileNames
from profman.cli.output import print_line, style_text
from profman.cli.registry import Invocation, register_command
from profman.findings import Report
from profman.formats.text import format_count
from profman.usage import stats
from profman.usage.results import ChangeStats, DayStats, ProfileStats, SlotStats, Stats

_INDENT = "  "
_BAR_WIDTH = 20
_MAX_DAY_COUNT = 14
_NOT_READ = "?"


def _render_stats(result: Stats) -> None:
    for index, profile in enumerate(result.profiles):
        if index:
            print_line()
        _print_profile(profile, result.since)
        findings = [finding for finding in result.findings if finding.profile == profile.name]
        if findings and profile.slots:
            print_line()
        output.print_findings(findings, err=False)


def _print_profile(profile: ProfileStats, since: str) -> None:
    heading = "not read"
    if profile.turn_count is not None:
        heading = format_count(profile.turn_count, "turn")
        if not since.startswith("1970"):
            heading += f" since {datetime.fromisoformat(since):%Y-%m-%d %H:%M}"
    print_line(style_text(f"{profile.name}: {heading}", bold=True))
    if not profile.slots:
        return
    rare_columns = {
        title: format_cell
        for title, format_cell in _RARE_COLUMNS.items()
        if any(format_cell(slot) != "0" for slot in profile.slots)
    }
    _print_slot_table(profile.slots, _COUNT_COLUMNS | rare_columns)
    print_line()
    _print_slot_table(profile.slots, _SIZE_COLUMNS)
    print_line(_INDENT, style_text(f"Median (largest). {_NOT_READ} is not recorded.", dim=True))
    for task in profile.tasks or ():
        print_line(
            f"{_INDENT}{task.task}: {format_count(task.request_count, 'request')} to {task.model}"
        )
    print_line()
    _print_days(profile)


def _format_number(value: int | None) -> str:
    return _NOT_READ if value is None else f"{value:,}"


def _format_range(
    median: float | None, maximum: float | None, format_spec: str = ",", unit: str = ""
) -> str:
    if median is None:
        return _NOT_READ
    return f"{median:{format_spec}}{unit} ({maximum:{format_spec}})"


def _format_prompt(slot: SlotStats) -> str:
    text = _format_range(slot.median_prompt_tokens, slot.max_prompt_tokens)
    if slot.context and slot.max_prompt_tokens:
        text += f" of {slot.context:,}"
    return text


_Columns = dict[str, Callable[[SlotStats], str]]
_COUNT_COLUMNS: _Columns = {
    "TURNS": lambda slot: _format_number(slot.turn_count),
    "TRUNCATED": lambda slot: _format_number(slot.truncated_count),
    "EMPTY": lambda slot: _format_number(slot.empty_count),
    "TIMEOUT": lambda slot: _format_number(slot.timeout_count),
    "ERROR": lambda slot: _format_number(slot.error_count),
    "FELL BACK": lambda slot: _format_number(slot.fallback_count),
}
_RARE_COLUMNS: _Columns = {
    "TURN LIMIT": lambda slot: _format_number(slot.turn_limit_count),
    "INTERRUPTED": lambda slot: _format_number(slot.interrupted_count),
    "UNKNOWN": lambda slot: _format_number(slot.unknown_count),
}
_SIZE_COLUMNS: _Columns = {
    "FIRST TOKEN": lambda slot: _format_range(
        slot.median_first_token_seconds, slot.max_first_token_seconds, ",.1f", " s"
    ),
    "THINKING TOKENS": lambda slot: _format_range(
        slot.median_thinking_tokens, slot.max_thinking_tokens
    ),
    "PROMPT TOKENS": _format_prompt,
    "COMPRESSIONS": lambda slot: _format_number(slot.compression_count),
}


def _print_slot_table(slots: list[SlotStats], columns: _Columns) -> None:
    rows = [("SLOT", "MODEL", *columns)]
    for slot in slots:
        cells = [format_cell(slot) for format_cell in columns.values()]
        rows.append((slot.slot, slot.model, *cells))
    width = sum(len(_INDENT) + max(map(len, column)) for column in zip(*rows, strict=True))
    if output.fits_terminal(width):
        output.print_table(rows, indent=_INDENT)
        return
    for name, model, *cells in rows[1:]:
        values = [f"{title.lower()} {cell}" for title, cell in zip(columns, cells, strict=True)]
        output.print_paragraph(f"{name}, {model}: ", "; ".join(values))


def _print_days(profile: ProfileStats) -> None:
    """Print a bar for each day, and below it the changes that were saved on that day."""
    day_by_date = {day.date: day for day in profile.days}
    changes_by_date = defaultdict(list)
    for change in profile.changes:
        changes_by_date[_get_local_time(change).date().isoformat()].append(change)
    all_dates = sorted(day_by_date.keys() | changes_by_date.keys())
    dates = all_dates if output.settings.verbose else all_dates[-_MAX_DAY_COUNT:]
    if hidden_count := len(all_dates) - len(dates):
        notice = f"{format_count(hidden_count, 'earlier day')} hidden; add --verbose to see all."
        print_line(_INDENT, style_text(notice, dim=True))
    days = [day_by_date.get(date) or DayStats(date) for date in dates]
    max_turn_count = max([1, *(day.turn_count for day in days)])
    for day in days:
        failure_width = _scale_to_bar(day.failure_count, max_turn_count)
        other_width = _scale_to_bar(day.turn_count - day.failure_count, max_turn_count)
        padding = " " * (_BAR_WIDTH + 1 - failure_width - other_width)
        bar = style_text("█" * failure_width, "red"), style_text("░" * other_width, "green")
        print_line(_INDENT, day.date, "  ", *bar, padding, " ", _describe_turns(day))
        for change in changes_by_date[day.date]:
            text = f"{_get_local_time(change):%H:%M} change {change.number}: {change.summary}"
            if change.turn_count:
                text += f"; then {_describe_turns(change)}"
            print_line(_INDENT * 2, style_text(f"└ {text}", "cyan"))


def _get_local_time(change: ChangeStats) -> datetime:
    return datetime.fromisoformat(change.time).astimezone()


def _scale_to_bar(count: int, max_count: int) -> int:
    """Return the width of `count` in a bar, which is at least 1 unless `count` is 0."""
    return max(round(_BAR_WIDTH * count / max_count), min(count, 1))


def _describe_turns(period: DayStats | ChangeStats) -> str:
    return f"{format_count(period.turn_count, 'turn')}, {period.failure_count:,} failed"


@register_command("stats", _render_stats, "stats nemo --since 30d")
def run_stats(
    invocation: Invocation,
    profiles: ProfileNames = None,
    all_profiles: AllProfiles = False,
    since: Annotated[
        str, Option(metavar="START", help="A duration such as 12h or 30d, a date, or all.")
    ] = stats.DEFAULT_PERIOD,
) -> Report:
    """Count the truncated, empty and failed turns of real use, and print the fixes."""
    names = invocation.selector.select_many(profiles, all_profiles)
    return stats.collect_stats(invocation.options, names, since=since)
