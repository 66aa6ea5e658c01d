"""The `persona` commands: `set`, `list`, `show` and `edit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from profman.cli import render
from profman.cli.editor import edit_copy
from profman.cli.options import (
    WRITE_FLAGS,
    ProfileOrActive,
    complete_persona,
    complete_profile,
    declare_option,
)
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.features import personas, show
from profman.features.personas import PersonaView
from profman.findings import Report
from profman.hermes.layout import SOUL
from profman.store import templates


def _render_persona(result: PersonaView) -> None:
    if result.text.strip():
        print_line(result.text.rstrip("\n"))
    else:
        print_line(f"{result.name} has no persona.", err=True)


@register_command("persona set", render.render_changed, "persona set nemo reasoner", WRITE_FLAGS)
def run_persona_set(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    template: Annotated[
        str | None, Argument(metavar="[TEMPLATE]", autocompletion=complete_persona)
    ] = None,
    file: Path | None = declare_option("PATH", "A file that contains the persona text."),
    text: str | None = declare_option("WORDS", "The persona text."),
) -> Report:
    """Write SOUL.md. In any persona, {{name}} becomes the profile's name."""
    if profile and template is None and file is None and text is None:
        profile, remaining = invocation.selector.split_profile([profile], "a persona", _is_template)
        template = next(iter(remaining), None)
    else:
        profile = invocation.selector.select_one(profile)
    return personas.set_profile_persona(invocation.options, profile, template, file=file, text=text)


def _is_template(argument: str) -> bool:
    return argument.endswith(".md") or argument.lower() in templates.list_templates("persona")


@register_command("persona list", render.render_items, "persona list")
def run_persona_list(invocation: Invocation) -> Report:
    """List the persona templates."""
    return personas.list_personas(invocation.options)


@register_command("persona show", _render_persona, "persona show nemo")
def run_persona_show(
    invocation: Invocation,
    name: Annotated[str | None, Argument(metavar="[NAME]", autocompletion=complete_profile)] = None,
) -> Report:
    """Print a profile's persona, or a template."""
    return personas.show_persona(invocation.options, name or invocation.selector.select_one())


@register_command("persona edit", render.render_changed, "persona edit nemo", WRITE_FLAGS)
def run_persona_edit(invocation: Invocation, profile: ProfileOrActive = None) -> Report:
    """Edit SOUL.md in $EDITOR, and check it before saving."""
    name = invocation.selector.select_one(profile)
    original = show.load_profile(invocation.options, name).persona
    return edit_copy(
        invocation,
        SOUL,
        original,
        None,
        lambda text: personas.set_profile_persona(
            invocation.options, name, text=text, original=original
        ),
        f"persona set {name} --file",
    )
