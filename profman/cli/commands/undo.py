"""The `history` and `undo` commands."""

from itertools import groupby
from typing import Annotated

from typer import Option

from profman.cli import output, render
from profman.cli.options import WRITE_FLAGS, OptionalProfile, declare_flag
from profman.cli.output import print_line, style_text
from profman.cli.registry import Invocation, register_command
from profman.features import undo
from profman.features.undo import History
from profman.findings import Report
from profman.store.history import Record

_MAX_CHANGE_LINES = 5


def _render_history(result: History) -> None:
    if not result.records:
        print_line("No change has been saved yet.")
    for record in result.records:
        _print_record(record)
    if len(result.records) > undo.DETAILED_RECORD_COUNT and not result.records[-1].changes:
        print_line(
            style_text(
                f"To list the changes of older records, add -n {len(result.records)}.", dim=True
            )
        )


def _print_record(record: Record) -> None:
    timestamp = record.time[: len("YYYY-MM-DDTHH:MM")].replace("T", " ")
    heading = f"{record.number:>3}  {timestamp}  {record.summary}"
    if record.undone:
        heading += " (undone)"
    print_line(style_text(heading, bold=True))
    lines = _format_change_lines(record)
    visible = lines
    # A single extra line is printed, because the notice would take a line too.
    if not output.settings.verbose and len(lines) > _MAX_CHANGE_LINES + 1:
        visible = lines[:_MAX_CHANGE_LINES]
    for line in visible:
        output.print_paragraph("     ", line)
    if hidden_count := len(lines) - len(visible):
        print_line(style_text(f"     and {hidden_count} more; add --verbose", dim=True))


def _format_change_lines(record: Record) -> list[str]:
    lines = []
    for name, group in groupby(record.changes, lambda change: change.profile):
        changes = list(group)
        if not output.settings.verbose:
            changes = render.filter_essential_changes(changes)
        prefix = f"{name}: " if len(record.profiles) > 1 else ""
        lines += [prefix + render.format_change(change) for change in changes]
    return lines


@register_command("history", _render_history, "history nemo")
def run_history(
    invocation: Invocation,
    profile: OptionalProfile = None,
    last: Annotated[
        int | None,
        Option("--last", "-n", min=1, metavar="N", help="List only the latest N records."),
    ] = None,
) -> Report:
    """List saved changes, newest first, with the changed keys of the latest ten."""
    return undo.list_history(
        invocation.options, invocation.selector.select_optional(profile), last=last
    )


@register_command("undo", render.render_changed, "undo nemo", WRITE_FLAGS)
def run_undo(
    invocation: Invocation,
    profile: OptionalProfile = None,
    redo: bool = declare_flag("--redo", help="Reverse the last undo."),
) -> Report:
    """Revert the last change. Repeat the command to revert earlier changes.

    Later edits to other keys are preserved. --force overwrites later edits to the same keys.
    """
    return undo.undo_change(
        invocation.options, invocation.selector.select_optional(profile), redo=redo
    )
