"""The `check` command."""

from typing import Annotated, Literal

from typer import Option

from profman.cli import output, render
from profman.cli.options import (
    TIMEOUT_FLAGS,
    WRITE_FLAGS,
    AllProfiles,
    ProfileNames,
    declare_flag,
    declare_option,
)
from profman.cli.output import print_line, style_text
from profman.cli.registry import Invocation, register_command
from profman.features import check
from profman.finding_codes import FindingCode
from profman.findings import Report
from profman.formats.text import format_count
from profman.pipeline.saved_checks import Checked


def _render_checked(result: Checked) -> None:
    if output.settings.verbose or result.dry_run:
        render.print_changes(result.changes)
    else:
        render.print_change_summaries(result.changes, {})
    if result.changes:
        repaired = style_text("Repaired.", "green", bold=True)
        print_line("Dry run: these repairs were not saved." if result.dry_run else repaired)
    render.print_passed_checks(result.verified)
    render.print_speeds(result.speed)
    output.print_brief_findings(result.findings, err=False, name_profiles=len(result.profiles) > 1)
    _print_summary(result)


def _print_summary(result: Checked) -> None:
    levels = [finding.level for finding in result.findings]
    counts = [
        format_count(levels.count(level), level)
        for level in ("error", "warning")
        if level in levels
    ]
    codes = {finding.code for finding in result.findings}
    if counts:
        summary = ", ".join(counts)
    elif result.offline or FindingCode.NOT_CHECKED in codes:
        summary = "no errors in the checks that ran"
    else:
        summary = "no errors found"
    if result.offline:
        summary += " (offline: no server was contacted)"
    names = result.profiles
    subject = names[0] if len(names) == 1 else format_count(len(names), "profile")
    print_line(style_text(f"{subject}: {summary}.", None if counts else "green", bold=True))


@register_command("check", _render_checked, "check --all", TIMEOUT_FLAGS, WRITE_FLAGS)
def run_check(
    invocation: Invocation,
    profiles: ProfileNames = None,
    all_profiles: AllProfiles = False,
    fix: bool = declare_flag("--fix", help="Apply every unambiguous repair."),
    rehearse: bool = declare_flag(
        "--rehearse", help="Also run the installed Hermes on a copy, with no model."
    ),
    fail_on: Annotated[
        Literal["error", "warning"],
        Option(help="The lowest finding level that causes exit code 1."),
    ] = "error",
    check_url: str | None = declare_option(
        "URL", "Use this URL for the main server in this check."
    ),
) -> Report:
    """Check profiles against their servers. Default: the active profile."""
    invocation.selector.is_write = fix
    names = invocation.selector.select_many(profiles, all_profiles)
    return check.check_profiles(
        invocation.options, names, fix=fix, fail_on=fail_on, check_url=check_url, rehearse=rehearse
    )
