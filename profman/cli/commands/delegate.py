"""The `delegate` commands: `set`, `show` and `clear`."""

from profman.cli import render
from profman.cli.commands.show import render_route
from profman.cli.options import (
    ROUTE_FLAGS,
    WRITE_FLAGS,
    ProfileOrActive,
    Reveal,
    complete_profile,
    declare_option,
)
from profman.cli.output import print_line, style_text
from profman.cli.registry import Invocation, register_command
from profman.features import delegate, show
from profman.features.show import Shown
from profman.features.team_view import DelegationTarget
from profman.finding_codes import FindingCode
from profman.findings import Report, create_error


def _render_delegate(result: Shown) -> None:
    if result.delegation_backend:
        _render_target_tree(result)
    elif route := result.routes.get("delegate"):
        origin = f", copied from {result.delegate_to}" if result.delegate_to else ""
        print_line(style_text(f"{result.name}'s delegate{origin}", bold=True))
        render_route(route)
    else:
        print_line(f"{result.name} has no delegate, so delegated tasks run on its own model.")
    for slot, fallback in result.routes.items():
        if slot.startswith(show.DELEGATE_FALLBACK_PREFIX):
            print_line("\n", style_text(slot, bold=True))
            render_route(fallback)
    render.print_findings_to_stderr(result)


def _render_target_tree(result: Shown) -> None:
    backend = f" (delegation.backend: {result.delegation_backend})"
    print_line(style_text(result.name, bold=True), style_text(backend, dim=True))
    targets = result.delegation_targets
    for target in targets:
        is_last = target is targets[-1]
        branch = "└── " if is_last else "├── "
        indent = "    " if is_last else "│   "
        print_line(branch, style_text(target.name, bold=True), _format_target(target))
        if target.description:
            print_line(indent, style_text(target.description, dim=True))
    if targets and not any(target.default for target in targets):
        print_line(f"A task that names no target runs on the model of {result.name}.")


def _format_target(target: DelegationTarget) -> str:
    marker = " (default)" if target.default else ""
    if not target.model:
        return f"{marker}: no model"
    return f"{marker}: {target.model} at {target.base_url or target.provider}"


def _parse_targets(raw_names: list[str]) -> str | list[str] | None:
    """Return the team that several `--to` name, or the profile that a single one names."""
    names = list(dict.fromkeys(name.strip().lower() for name in raw_names))
    if len(names) > 1:
        return names
    if len(raw_names) > 1:
        message = f"Each --to names {names[0]}, but a team requires different profiles."
        fix = f"Name another profile, or give --to once to copy the model of {names[0]}."
        raise create_error(FindingCode.USAGE, message, fix)
    return next(iter(names), None)


@register_command(
    "delegate set",
    render.render_changed,
    "delegate set liam --model qwen3:8b",
    ROUTE_FLAGS,
    WRITE_FLAGS,
)
def run_delegate_set(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    to: list[str] | None = declare_option(
        "PROFILE",
        "Use this profile's model, server and settings. Repeat it for a team of profiles.",
        complete=complete_profile,
    ),
) -> Report:
    """Choose the model or the profiles that delegated tasks run on, with --model or --to."""
    targets = _parse_targets(to or [])
    return delegate.set_delegate(
        invocation.options, invocation.selector.select_one(profile), to=targets, **invocation.setup
    )


@register_command("delegate show", _render_delegate, "delegate show liam")
def run_delegate_show(
    invocation: Invocation, profile: ProfileOrActive = None, reveal: Reveal = False
) -> Report:
    """Show the request fields and the URL of delegated tasks, or the team as a tree."""
    return show.show_delegation(
        invocation.options, invocation.selector.select_one(profile), reveal=reveal
    )


@register_command("delegate clear", render.render_changed, "delegate clear liam", WRITE_FLAGS)
def run_delegate_clear(invocation: Invocation, profile: ProfileOrActive = None) -> Report:
    """Remove the delegate or the team."""
    return delegate.clear_delegate(invocation.options, invocation.selector.select_one(profile))
