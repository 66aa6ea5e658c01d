"""The `diff` command."""

from typing import Annotated

from typer import Argument

from profman.cli import render
from profman.cli.options import complete_profile
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.features import diff
from profman.features.diff import Difference
from profman.findings import Report


def _render_difference(result: Difference) -> None:
    for change in result.changes:
        render.print_difference(change)
    if not result.changes:
        print_line("The profiles have identical settings.")
    render.print_findings_to_stderr(result)


@register_command("diff", _render_difference, "diff liam nemo")
def run_diff(
    invocation: Invocation,
    left: Annotated[str, Argument(metavar="A", autocompletion=complete_profile)],
    right: Annotated[str | None, Argument(metavar="[B]", autocompletion=complete_profile)] = None,
) -> Report:
    """Show how the settings of two profiles differ. With one name, compare the active profile to it."""
    if right:
        return diff.diff_profiles(invocation.options, left, right)
    return diff.diff_profiles(invocation.options, invocation.selector.select_one(), left)
