"""Write SOUL.md."""

from profman.finding_codes import FindingCode
from profman.findings import ConflictError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.hermes import soul
from profman.hermes.layout import SOUL
from profman.planning.draft import Draft
from profman.request import Persona


def set_persona(draft: Draft, persona: Persona, original: str | None = None) -> None:
    """Write `persona` to SOUL.md as the user's choice, which no preset replaces.

    Raises `ConflictError` if `original` is given and differs from the current text, and
    `value-invalid` if `persona` is empty.
    """
    if original not in (None, draft.lossy_persona):
        raise ConflictError(draft.path / SOUL)
    text = persona.render(draft.name)
    if not text.strip():
        message = "The persona is empty."
        fix = Fix(t"Pass non-empty text, or a template from `{build_fix(Operation.PERSONA_LIST)}`.")
        raise create_error(FindingCode.VALUE_INVALID, message, fix)
    is_changed = draft.lossy_persona.strip() != text.strip()
    _write_persona(draft, text)
    if persona.template or is_changed:
        draft.state.persona = persona.template
    if is_changed:
        draft.state.replaceable_persona = ""


def apply_preset_persona(draft: Draft, persona: Persona) -> None:
    """Write a preset's `persona` to SOUL.md, unless the user wrote or chose the current text."""
    text = persona.render(draft.name)
    template = persona.template
    current = draft.lossy_persona
    if current.strip() == text.strip():
        return
    if draft.persona is None:
        reason = "the profile had no persona"
    elif soul.is_stock_persona(draft.rules, current):
        reason = "the file contained Hermes's default text"
    elif soul.compute_persona_digest(current) == draft.state.replaceable_persona:
        reason = "the file was unedited since profman wrote it"
    else:
        message = "SOUL.md was kept, since it contains a user-defined or user-selected persona."
        draft.add_note(
            FindingCode.PERSONA_KEPT,
            message,
            build_fix(Operation.PERSONA_SET, template, profile=draft.name),
        )
        return
    _write_persona(draft, text)
    draft.state.persona = template
    draft.state.replaceable_persona = soul.compute_persona_digest(text)
    if not draft.is_new:
        draft.add_note(
            FindingCode.PERSONA_REPLACED,
            f"SOUL.md is now the {template} persona: {reason}.",
            quiet=not current.strip(),
        )


def _write_persona(draft: Draft, text: str) -> None:
    if draft.lossy_persona.strip() != text.strip():
        try:
            draft.persona = (text.strip("\n") + "\n").encode()
        except UnicodeEncodeError:
            raise create_error(
                FindingCode.FILE_NOT_UTF8,
                "The persona is not UTF-8 text.",
                "Save the file as UTF-8.",
            ) from None
