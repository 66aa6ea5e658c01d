"""Write the sampling values and the `max_tokens` of a fallback."""

from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.formats.text import format_list
from profman.hermes.route import Route, Slot
from profman.planning import entries, fallback_entries, sampling
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft
from profman.planning.secondary_slot import FALLBACK_FIELD_SETTINGS
from profman.setting_specs import SETTING_SPECS


def write_fallback_fields(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None
) -> None:
    """Write the request fields in `desired` for the fallback `slot`, or add an error."""
    flags = [
        SETTING_SPECS[name].flag for name in FALLBACK_FIELD_SETTINGS if name in desired.explicit
    ]
    if not flags:
        return
    fallback_entries.inline_named_server(draft, slot)
    route = draft.get_route(slot)
    defaults_model = model if "sampling" in desired.explicit else None
    fields = sampling.choose_sampling_fields(draft, slot, desired, defaults_model)
    if "max_tokens" in desired.explicit:
        fields["max_tokens"] = desired.explicit["max_tokens"]
    changed = {name: value for name, value in fields.items() if route.body.get(name) != value}
    if not changed:
        return
    if reason := _find_unsupported_reason(draft, route):
        message = f"This fallback cannot take {format_list(flags)}: {reason}."
        draft.add_error(
            slot, FindingCode.INTENT_NOT_CARRIED, message, f"Omit {format_list(flags)}."
        )
        return
    for name, value in changed.items():
        entries.set_sampling_field(draft, route, model, name, value)
    _check_written_fields(draft, draft.get_route(slot), changed)


def _find_unsupported_reason(draft: Draft, route: Route) -> str:
    """Return why Hermes cannot send request fields to `route` alone, or "" if it can."""
    if draft.rules.is_legacy:
        return "Hermes 0.19 sends every fallback the main model's values"
    if route.is_discovered:
        return "Hermes sends no extra fields to a fallback with the provider llamacpp"
    if not route.supports_extra_body:
        return entries.explain_no_extra_body(route)
    provider = draft.settings.get_value(*route.slot.section, "provider").text.lower()
    if entry := draft.settings.find_entry_by_name(provider):
        return f"it selects {keypath.format_key_path(entry.path)} by name, and has no base_url of its own"
    if slot := fallback_entries.find_sharing_slot(draft, route):
        return f"Hermes stores these by model and URL, so the {slot} model would get them too"
    return ""


def _check_written_fields(draft: Draft, route: Route, fields: dict[str, object]) -> None:
    """Add an error for each of `fields` that is overridden, and a note if they are shared."""
    for name, value in fields.items():
        if route.body.get(name, MISSING) != value:
            message = f"{route.get_source(name)} overrides the fallback's {name}."
            fix = "Remove the overriding key first."
            draft.add_error(route.slot, FindingCode.SETTING_OVERRIDDEN, message, fix)
    for other in fallback_entries.list_sharing_routes(draft, route):
        message = f"{other.slot} has the same model and URL, so it gets the same request fields."
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)
