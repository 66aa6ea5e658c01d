"""The `rename` command."""

from typing import Annotated

from typer import Argument

from profman.cli import render
from profman.cli.options import WRITE_FLAGS, ProfileName
from profman.cli.registry import Invocation, register_command
from profman.features import rename
from profman.findings import Report


@register_command("rename", render.render_changed, "rename nemo deep", WRITE_FLAGS)
def run_rename(
    invocation: Invocation, profile: ProfileName, new: Annotated[str, Argument(metavar="NEW")]
) -> Report:
    """Rename a profile, its alias and the links to it."""
    return rename.rename_profile(
        invocation.options, invocation.selector.select_explicit(profile), new
    )
