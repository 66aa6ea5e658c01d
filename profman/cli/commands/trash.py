"""The `delete` command, and the `trash` commands: `list`, `restore` and `empty`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument

from profman.cli import output, render
from profman.cli.options import WRITE_FLAGS, OptionalProfile, Yes, declare_option
from profman.cli.output import print_line, print_table
from profman.cli.registry import Invocation, register_command
from profman.features import trash
from profman.features.results import Items
from profman.findings import Report
from profman.formats.text import format_count


def _render_trash(result: Items) -> None:
    print_table([(item.name, item.description) for item in result.items], header=False)
    if not result.items:
        print_line("The trash is empty.")
    render.print_findings_to_stderr(result)


@register_command("delete", render.render_changed, "delete nemo --yes", WRITE_FLAGS)
def run_delete(invocation: Invocation, profile: OptionalProfile = None, yes: Yes = False) -> Report:
    """Move a profile to the trash."""
    profile = invocation.selector.select_explicit(profile)
    if not yes and not invocation.options.dry_run:
        preview_findings = trash.delete_profile(
            replace(invocation.options, dry_run=True), profile
        ).findings
        output.print_findings([replace(finding, fix="") for finding in preview_findings], err=True)
        invocation.require_confirmation(f"Move {profile} to the trash?")
    return trash.delete_profile(invocation.options, profile)


@register_command("trash list", _render_trash, "trash list")
def run_trash_list(invocation: Invocation) -> Report:
    """List deleted profiles."""
    return trash.list_trash(invocation.options)


@register_command("trash restore", render.render_changed, "trash restore nemo", WRITE_FLAGS)
def run_trash_restore(
    invocation: Invocation,
    profile: Annotated[str, Argument(metavar="PROFILE")],
    name: str | None = declare_option(
        "NEW", "The restored profile's name. Default: the original name."
    ),
) -> Report:
    """Restore a deleted profile."""
    return trash.restore_profile(
        invocation.options, invocation.selector.select_explicit(profile), name
    )


@register_command("trash empty", _render_trash, "trash empty --yes", WRITE_FLAGS)
def run_trash_empty(invocation: Invocation, yes: Yes = False) -> Report:
    """Permanently remove deleted profiles."""
    if not yes and not invocation.options.dry_run:
        items = trash.list_trash(invocation.options).items
        if items:
            invocation.require_confirmation(
                f"Permanently remove {format_count(len(items), 'profile')}?"
            )
    return trash.list_trash(invocation.options, empty=True)
