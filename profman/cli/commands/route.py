"""The `route set` command."""

from profman.cli import render
from profman.cli.options import ROUTE_FLAGS, RUNTIME_FLAGS, WRITE_FLAGS, AllProfiles, ProfileNames
from profman.cli.registry import Invocation, register_command
from profman.features import route
from profman.findings import Report


@register_command(
    "route set",
    render.render_changed,
    "route set nemo --model qwen3:8b --base-url localhost:11434",
    ROUTE_FLAGS,
    RUNTIME_FLAGS,
    WRITE_FLAGS,
)
def run_route_set(
    invocation: Invocation, profiles: ProfileNames = None, all_profiles: AllProfiles = False
) -> Report:
    """Change the model, server or settings of the specified profiles, or of the active profile."""
    return route.set_route(
        invocation.options,
        invocation.selector.select_many(profiles, all_profiles),
        **invocation.setup,
    )
