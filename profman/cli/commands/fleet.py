"""The `apply` and `capture` commands."""

from profman.cli import render
from profman.cli.options import (
    TIMEOUT_FLAGS,
    WRITE_FLAGS,
    InputFile,
    OutputPath,
    ProfileNames,
    declare_flag,
)
from profman.cli.registry import Invocation, register_command
from profman.findings import Report
from profman.fleets import apply, capture


@register_command("apply", render.render_changed, "apply fleet.toml", TIMEOUT_FLAGS, WRITE_FLAGS)
def run_apply(
    invocation: Invocation,
    file: InputFile,
    check: bool = declare_flag("--check", help="Only show drift, and exit 1 if there is any."),
) -> Report:
    """Make profiles match a fleet file, atomically."""
    return apply.apply_fleet(invocation.options, file, check=check)


@register_command("capture", render.render_write_result, "capture --output fleet.toml", WRITE_FLAGS)
def run_capture(
    invocation: Invocation, profiles: ProfileNames = None, output: OutputPath = None
) -> Report:
    """Write a fleet file from existing profiles."""
    return capture.capture_fleet(
        invocation.options, profiles or invocation.selector.option_value or "*", output
    )
