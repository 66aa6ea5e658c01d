"""Personas: set, list and show them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from profman.features.results import Items, list_templates
from profman.finding_codes import FindingCode
from profman.findings import Report, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.pipeline.commit import Changed, edit_profiles
from profman.pipeline.context import Context, PathLike, feature
from profman.planning.persona import set_persona
from profman.profile import Profile
from profman.request import Persona
from profman.store import files, templates


@dataclass(kw_only=True)
class PersonaView(Report):
    """The persona text of the profile or template `name`."""

    name: str
    text: str


@feature
def set_profile_persona(
    context: Context,
    name: str,
    template: str | None = None,
    *,
    file: PathLike | None = None,
    text: str | None = None,
    original: str | None = None,
) -> Changed:
    """Set the persona (`SOUL.md`) of a profile from exactly one of three sources.

    Args:
        name: The profile name.
        template: The name or path of a persona template.
        file: The path of a file that contains the persona.
        text: The persona text.
        original: The text that `SOUL.md` must still contain, to detect a concurrent edit.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `usage` unless exactly one of `template`, `file` and `text` is given;
            `profile-missing`, `persona-missing` or `file-missing` if an input does not exist;
            `value-invalid` if the text is invalid; `changed-elsewhere` if `SOUL.md` differs from
            `original`; the code of any config check that fails.
    """
    if [template, file, text].count(None) != 2:
        raise create_error(
            FindingCode.USAGE,
            "Specify exactly one of a template, --file and --text.",
            build_fix(Operation.PERSONA_LIST),
        )
    if file:
        text = files.read_text(Path(file))
    persona = templates.load_persona(template) if template else Persona(text or "")
    plan = partial(set_persona, persona=persona, original=original)
    return edit_profiles(context, f"persona set {name}", [name], plan)


@feature
def list_personas(context: Context) -> Items:
    """List the built-in and user-defined persona templates.

    Returns:
        One item for each template. A template that cannot be read also has a warning.

    Raises:
        ProfmanError: `disk-error` if a template directory cannot be read.
    """
    return list_templates(
        "persona", lambda name: _summarize_persona(templates.load_persona(name).text)
    )


@feature
def show_persona(context: Context, name: str) -> PersonaView:
    """Return the persona of a profile, or the text of a template.

    Args:
        name: A profile name or, if no profile has that name, a template name.

    Returns:
        The name and the persona text.

    Raises:
        ProfmanError: `profile-missing` if `name` is neither a profile nor a template.
    """
    if context.root.has_profile(name.lower()) or name.lower() not in templates.list_templates(
        "persona"
    ):
        return PersonaView(name=name, text=context.root.read_profile(name).persona)
    return PersonaView(name=name, text=templates.load_persona(name).text)


def has_template_persona(profile: Profile) -> bool:
    """Return whether the persona of `profile` is an unedited copy of its template."""
    name = profile.state.persona
    return (
        name in templates.list_templates("persona")
        and templates.load_persona(name).render(profile.name).strip() == profile.persona.strip()
    )


def _summarize_persona(text: str) -> str:
    """Return the first clause of the persona `text`, without headings or its standard prefix."""
    body = " ".join(line for line in text.splitlines() if not line.startswith("#")).strip()
    return body.removeprefix("You are {{name}}, ").partition(". ")[0].partition(":")[0]
