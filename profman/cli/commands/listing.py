"""The `list` command."""

from profman.cli import output
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.features import listing
from profman.features.listing import ProfileRow, Profiles
from profman.findings import Report
from profman.fixes.commands import Command, Operation
from profman.fixes.fix import Fix, build_fix

_OPTIONAL_COLUMNS = ("DISPLAY NAME", "RUNTIME", "SERVER", "PRESET", "DELEGATE")


def _render_profiles(result: Profiles) -> None:
    rows = result.profiles
    if not rows:
        create_command = build_fix(Operation.CREATE, "NAME", preset="reasoning", model="MODEL")
        print_line("There are no profiles yet. List the available models, then create a profile:")
        print_line("  ", output.format_fix(build_fix(Operation.MODELS)))
        print_line("  ", output.format_fix(create_command))
        return
    columns = {
        "  PROFILE": [f"{'*' if row.active else ' '} {row.name}" for row in rows],
        "RUNTIME": [row.runtime or "(broken)" for row in rows],
        "MODEL": [row.model for row in rows],
        "SERVER": [_format_server(row) for row in rows],
        "PRESET": [_format_preset(row) for row in rows],
        "DELEGATE": [row.delegate for row in rows],
        # Last, so that wide characters cannot shift another column.
        "DISPLAY NAME": [" ".join(row.display_name.split()) for row in rows],
    }
    non_empty_columns = {}
    for title, cells in columns.items():
        if any(cells):
            non_empty_columns[title] = [cell or "-" for cell in cells]
    output.print_adaptive_table(non_empty_columns, _OPTIONAL_COLUMNS)
    output.print_findings(result.findings, err=True, name_profiles=True)


def _render_with_next_step(result: Profiles) -> None:
    _render_profiles(result)
    if not output.settings.has_no_command:
        return
    if result.profiles:
        purpose, step = _suggest_next_step(result.profiles)
        print_line(f"\n{purpose}:\n  ", output.format_fix(step))
    print_line("For every command: profman --help")


def _suggest_next_step(rows: list[ProfileRow]) -> tuple[str, str]:
    """Return the purpose and the command of the most useful next step for the profiles in `rows`."""
    if broken_names := [row.name for row in rows if row.tuning_lost or not row.runtime]:
        command = Command(Operation.CHECK, tuple(broken_names), options=(("fix", True),))
        return "To repair the errors", Fix(command)
    if not any(row.model for row in rows):
        return "To list the available models", build_fix(Operation.MODELS)
    if not any(row.preset for row in rows):
        return "To check these profiles", build_fix(Operation.CHECK, all=True)
    row = min((row for row in rows if row.preset), key=lambda row: not row.active)
    return "To send a test prompt", build_fix(Operation.ASK, "Hello", profile=row.name)


def _format_preset(row: ProfileRow) -> str:
    if row.preset and row.tuning_lost:
        return f"{row.preset} (lost)"
    return row.preset


def _format_server(row: ProfileRow) -> str:
    short_url = row.base_url.partition("://")[2].removesuffix("/v1")
    return short_url if row.provider in ("custom", "auto") else row.provider


@register_command("list", _render_with_next_step, "list")
def run_list(invocation: Invocation) -> Report:
    """List the profiles."""
    return listing.list_profiles(invocation.options)
