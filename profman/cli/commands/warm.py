"""The `warm` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from profman.cli import output
from profman.cli.options import AllProfiles, ProfileNames
from profman.cli.registry import Invocation, register_command
from profman.features import warm
from profman.features.warm import Warmed, WarmedProfile
from profman.findings import Report
from profman.formats.text import format_duration
from profman.hermes.prefix import Interface

_SESSION_LABELS = {"cli": "a chat", "tui": "a TUI chat", "oneshot": "`hermes -z`"}


def _render_warmed(result: Warmed) -> None:
    for warmed in result.profiles:
        colour = "green" if warmed.cached else "yellow"
        output.print_paragraph(f"{warmed.name}: ", _describe_reading(warmed), colour)
        output.print_paragraph("  cache: ", _describe_cache(warmed))
        if warmed.cached is not False:
            output.print_paragraph("  lasts: ", _describe_retention(warmed))
    names = {finding.profile for finding in result.findings}
    names.update(warmed.name for warmed in result.profiles)
    output.print_findings(result.findings, err=True, name_profiles=len(names) > 1)


def _describe_reading(warmed: WarmedProfile) -> str:
    duration = format_duration(warmed.seconds)
    text = f"{warmed.model} read {warmed.prompt_tokens:,} tokens in {duration}"
    if warmed.origin == "persona":
        return f"{text}."
    return f"{text}, for {_SESSION_LABELS[warmed.interface]} in {warmed.directory}."


def _describe_cache(warmed: WarmedProfile) -> str:
    outcome = {True: "hit", False: "miss", None: "not proven"}[warmed.cached]
    text = f"{outcome}; a second request had its first token after {warmed.cached_seconds:.1f} s"
    if warmed.cached_tokens:
        text += f", with {warmed.cached_tokens:,} tokens cached"
    return f"{text}."


def _describe_retention(warmed: WarmedProfile) -> str:
    text = "until the server unloads the model"
    if warmed.stays_loaded:
        text = "until the server stops"
    elif warmed.idle_seconds:
        text = f"until the model is idle for {format_duration(warmed.idle_seconds)}"
    if warmed.origin == "persona":
        return f"{text}."
    return f"{text}, and at most until midnight, since the prompt has the date."


@register_command("warm", _render_warmed, "warm nemo")
def run_warm(
    invocation: Invocation,
    profiles: ProfileNames = None,
    all_profiles: AllProfiles = False,
    directory: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where you will start Hermes. Default: the current directory."),
    ] = None,
    interface: Annotated[
        Interface | None,
        Option(
            metavar="NAME",
            help="How you will start it: cli, tui, or oneshot for `hermes -z`. Default: as last time, or cli.",
        ),
    ] = None,
) -> Report:
    """Have a model read Hermes's prompt now, so that the next chat starts at once."""
    names = invocation.selector.select_many(profiles, all_profiles)
    options = invocation.build_progress_options()
    return warm.warm_profiles(options, names, directory=directory, interface=interface)
