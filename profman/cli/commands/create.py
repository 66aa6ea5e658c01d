"""The `create` command."""

from typing import Annotated

from typer import Argument

from profman.cli import render
from profman.cli.options import (
    ROUTE_FLAGS,
    RUNTIME_FLAGS,
    WRITE_FLAGS,
    NoAlias,
    complete_persona,
    complete_preset,
    complete_profile,
    declare_flag,
    declare_option,
)
from profman.cli.registry import Invocation, register_command
from profman.features import create
from profman.finding_codes import FindingCode
from profman.findings import Report, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix


@register_command(
    "create",
    render.render_changed,
    "create nemo --clone-from liam --preset reasoning --model qwen3:8b",
    ROUTE_FLAGS,
    RUNTIME_FLAGS,
    WRITE_FLAGS,
)
def run_create(
    invocation: Invocation,
    name: Annotated[str, Argument(metavar="NAME")],
    clone_from: str | None = declare_option(
        "PROFILE", "Start as a copy of this profile.", complete=complete_profile
    ),
    preset: str | None = declare_option("NAME", "Apply this preset.", complete=complete_preset),
    persona: str | None = declare_option(
        "NAME", "A template, or a .md file.", complete=complete_persona
    ),
    clone: bool = declare_flag("--clone", help="Copy the active profile."),
    clone_all: bool = declare_flag(
        "--clone-all", help="Copy the workspace and the remaining files too."
    ),
    clone_channels: bool = declare_flag(
        "--clone-channels", help="Keep messaging credentials and ports."
    ),
    no_memories: bool = declare_flag("--no-memories", help="Do not copy the memories."),
    no_skills: bool = declare_flag("--no-skills", help="Start with no skills."),
    no_alias: NoAlias = False,
    description: str | None = declare_option("TEXT", "The profile's description."),
) -> Report:
    """Create a profile, empty or as a clone."""
    if invocation.selector.option_value and not (clone or clone_all):
        fix = build_fix(Operation.CREATE, name, clone_from=invocation.selector.option_value)
        raise create_error(
            FindingCode.USAGE, "`create` takes -p only as the source of --clone.", fix
        )
    return create.create_profile(
        invocation.options,
        name,
        clone_from=invocation.selector.select_optional(clone_from),
        clone=clone,
        preset=preset,
        persona=persona,
        clone_all=clone_all,
        clone_channels=clone_channels,
        memories=not no_memories,
        skills=not no_skills,
        alias=not no_alias,
        description=description,
        **invocation.setup,
    )
