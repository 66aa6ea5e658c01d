"""The `use` command."""

from profman.cli import render
from profman.cli.options import WRITE_FLAGS, OptionalProfile
from profman.cli.registry import Invocation, register_command
from profman.features import use
from profman.findings import Report


@register_command("use", render.render_changed, "use nemo", WRITE_FLAGS)
def run_use(invocation: Invocation, profile: OptionalProfile = None) -> Report:
    """Make a profile the active one."""
    return use.use_profile(invocation.options, invocation.selector.select_explicit(profile))
