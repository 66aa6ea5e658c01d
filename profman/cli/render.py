"""Terminal renderers for the result types that several commands return."""

import json
from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from profman.cli import json_output, output
from profman.cli.output import print_line, print_table, style_text
from profman.finding_codes import FindingCode
from profman.findings import Report
from profman.fixes.commands import VerbatimCommand
from profman.fixes.fix import Fix
from profman.formats.text import format_duration, format_list
from profman.hermes.route import MAIN
lazy from profman.facts import Speed

# These imports are lazy so that read-only commands do not load the save pipeline.
lazy from profman.features.results import Items, Written
lazy from profman.pipeline.change_summary import ChangeSummary
lazy from profman.pipeline.commit import Changed
lazy from profman.store.plan import ACTIVE_PROFILE, PROFILE_CHANGE_KEY, Change

_MAX_SPEED_LINES = 3
_MAX_LISTED_PROFILES = 6
_MAX_UNABBREVIATED_ITEMS = 8
_MAX_LISTED_ITEMS = 3
_MIN_ABBREVIATED_RATE = 10_000


def format_value(data: Any) -> str:
    """Return `data` as is if it is a trimmed one-line string, "(unset)" for None, else as JSON."""
    if data is None:
        return "(unset)"
    if isinstance(data, str) and data and data == data.strip() and "\n" not in data:
        return data
    return json.dumps(json_output.to_json_data(data), ensure_ascii=False)


def print_findings_to_stderr(report: Report) -> None:
    """Print the findings of `report` to stderr, so that stdout contains only the result."""
    output.print_findings(report.findings, err=True)


def print_difference(change: Change, indent: str = "") -> None:
    old = style_text(_format_changed_value(change.old, change.new), dim=True)
    new = style_text(_format_changed_value(change.new, change.old), "green")
    print_line(f"{indent}{change.key}: ", old, " → ", new)


def print_changes(changes: list[Change]) -> None:
    for profile, profile_changes in groupby(changes, lambda change: change.profile):
        print_line(style_text(profile, bold=True))
        for change in profile_changes:
            print_difference(change, indent="  ")


def format_change(change: Change) -> str:
    if _is_creation_or_deletion(change):
        return "created" if change.new else "moved to the trash"
    old = _format_changed_value(change.old, change.new)
    new = _format_changed_value(change.new, change.old)
    if change.new is None:
        return f"{change.key}: removed (was {old})"
    if change.old is None:
        return f"{change.key}: {new}"
    return f"{change.key}: {old} → {new}"


def _format_changed_value(value: Any, other: Any) -> str:
    """Format one side of a change, whose other side is `other`.

    Without `--verbose`, a long list is abbreviated to its length and the items that `other` lacks.
    """
    is_long_list = isinstance(value, list) and len(value) > _MAX_UNABBREVIATED_ITEMS
    if not is_long_list or output.settings.verbose:
        return format_value(value)
    other_items = other if isinstance(other, list) else []
    distinct_items = [format_value(item) for item in value if item not in other_items]
    if distinct_items:
        return f"[{len(value)} items, with {format_list(distinct_items, _MAX_LISTED_ITEMS)}]"
    if len(value) == len(other_items):  # The order may be the only difference.
        return format_value(value)
    return f"[{len(value)} items]"


def _is_creation_or_deletion(change: Change) -> bool:
    return change.key == PROFILE_CHANGE_KEY and None in (change.old, change.new)


def filter_essential_changes(changes: list[Change]) -> list[Change]:
    """Return one profile's `changes`. Of a created or deleted profile's keys, keep only the model."""
    if not any(map(_is_creation_or_deletion, changes)):
        return changes
    return [
        change
        for change in changes
        if change.key in (PROFILE_CHANGE_KEY, ACTIVE_PROFILE)
        or (change.key == "model.default" and change.new)
    ]


def print_change_summaries(changes: list[Change], summaries: Mapping[str, ChangeSummary]) -> bool:
    """Print `changes` in brief, grouping profiles with identical output.

    Returns whether an entry of `summaries` replaced the individual keys of any profile.
    """
    changes_by_profile: dict[str, list[Change]] = {}
    for change in changes:
        changes_by_profile.setdefault(change.profile, []).append(change)
    groups: dict[_SummaryBlock, list[str]] = {}
    for name, profile_changes in changes_by_profile.items():
        block = _build_summary_block(profile_changes, summaries.get(name))
        groups.setdefault(block, []).append(name)
    for block, names in groups.items():
        title = format_list(names, _MAX_LISTED_PROFILES)
        if block.is_new:
            title = f"Created {title}{block.origin}"
        print_line(style_text(title, bold=True))
        for line in block.lines:
            output.print_paragraph("  ", line)
    return any(name in summaries for name in changes_by_profile)


class _SummaryBlock(NamedTuple):
    is_new: bool
    origin: str
    lines: tuple[str, ...]


def _build_summary_block(changes: list[Change], summary: ChangeSummary | None) -> _SummaryBlock:
    if not summary:
        lines = tuple(map(format_change, filter_essential_changes(changes)))
        return _SummaryBlock(is_new=False, origin="", lines=lines)
    is_new = any(change.key == PROFILE_CHANGE_KEY and change.old is None for change in changes)
    extra_lines = [
        format_change(change)
        for change in changes
        if change.key == ACTIVE_PROFILE or (change.variable and not is_new)
    ]
    return _SummaryBlock(is_new, summary.origin, (*summary.lines, *extra_lines))


def print_passed_checks(lines: list[str]) -> None:
    for line in lines:
        output.print_paragraph("checked: ", line, "green")


def _format_rate(tokens: float) -> str:
    return f"{tokens:,.0f}/s" if tokens < _MIN_ABBREVIATED_RATE else f"{tokens / 1000:.0f}k/s"


def print_speeds(speeds: list[Speed]) -> None:
    """Print a line per slot. For several profiles, print only the slowest unless `--verbose` is set."""
    name_profiles = len({speed.profile for speed in speeds}) > 1
    visible = speeds
    if name_profiles and not output.settings.verbose:
        visible = sorted(speeds, key=lambda speed: -speed.first_turn_seconds)[:_MAX_SPEED_LINES]
    for speed in visible:
        output.print_paragraph("speed: ", _format_speed(speed, name_profiles), "green")
    if len(visible) < len(speeds):
        print_line(
            style_text("Only the slowest slots are listed; add --verbose to see all.", dim=True)
        )


def _format_speed(speed: Speed, name_profile: bool) -> str:
    rates = f"{speed.prompt_tokens:,} tokens at {_format_rate(speed.read_rate)}"
    if speed.write_rate:
        rates += f"; writes {_format_rate(speed.write_rate)}"
    qualifier = "at least" if speed.uncounted else "about"
    line = f"first answer in {qualifier} {format_duration(speed.first_turn_seconds)} ({rates})"
    if speed.uncounted:
        line += f"; not counted: the tools of {format_list(speed.uncounted)}"
    location = []
    if name_profile and speed.profile:
        location.append(speed.profile)
    if speed.slot and speed.slot != MAIN:
        location.append(speed.slot)
    if location:
        return f"{', '.join(location)}: {line}"
    return line


def render_changed(result: Changed) -> None:
    is_abridged = False
    if output.settings.verbose or result.dry_run:
        print_changes(result.changes)
    else:
        is_abridged = print_change_summaries(result.changes, result.summaries)
    print_passed_checks(result.verified)
    print_speeds(result.speed)
    name_profiles = len(result.profiles) > 1
    visible = [
        finding for finding in result.findings if output.settings.verbose or not finding.quiet
    ]
    notes = [finding for finding in visible if finding.level == "note"]
    problems = [finding for finding in visible if finding.level != "note"]
    output.print_findings(notes, err=False, name_profiles=name_profiles)
    output.print_findings(problems, err=True, name_profiles=name_profiles)
    if result.saved:
        print_line(style_text("Saved.", "green", bold=True), _format_next_step(result, is_abridged))
    elif result.ok:
        would_save = result.dry_run and result.profiles
        print_line("Dry run: nothing was saved." if would_save else "Nothing to change.")


def _format_next_step(result: Changed, is_abridged: bool) -> str:
    run_commands = [
        finding.fix for finding in result.findings if finding.code == FindingCode.PROFILE_CREATED
    ]
    if len(run_commands) == 1 and not output.settings.verbose:
        return f" To run the profile: {output.format_fix(run_commands[0])}"
    if not is_abridged:
        return ""
    command = Fix(VerbatimCommand("history -n 1 --verbose"))
    return f" To see every key: {output.format_fix(command)}"


def render_items(result: Items) -> None:
    rows = []
    for item in result.items:
        suffix = " (yours)" if item.own else ""
        rows.append((item.name, item.description + suffix))
    print_table(rows, header=False)
    print_findings_to_stderr(result)


def render_write_result(result: Written) -> None:
    if result.path and not result.dry_run:
        print_line(f"Wrote {result.path}.")
    else:
        print_line(result.text, end="")
    print_findings_to_stderr(result)
