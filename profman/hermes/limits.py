"""Find the context length and the turn limit of a slot."""

from profman.hermes import (
    endpoints,
)
from profman.hermes.config_schema import is_unlimited
from profman.hermes.endpoints import Endpoint
from profman.hermes.model_names import get_main_model
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.hermes.rules import LEGACY_DEFAULTS
from profman.hermes.settings import DEFAULT_SOURCE, Settings, SourcedValue


def get_context_length(
    settings: Settings, slot: Slot, endpoint: Endpoint, model: str
) -> SourcedValue:
    if slot.role == "auxiliary":
        return settings.get_value(*slot.section, "context_length").to_positive_number()
    global_length = settings.get_model_field("context_length").to_positive_number()
    if global_length and _uses_global_context_length(settings, slot, endpoint, model):
        return global_length
    url = endpoint.url.text.rstrip("/")
    model_length = settings.get_model_setting(url, model, "context_length").to_positive_number()
    if model_length or settings.rules.is_legacy:
        return model_length
    for entry in settings.list_entries_by_url(url):
        if entry_length := settings.get_value(*entry.path, "context_length").to_positive_number():
            return entry_length
    return SourcedValue()


def _uses_global_context_length(
    settings: Settings, slot: Slot, endpoint: Endpoint, model: str
) -> bool:
    """Return whether `model.context_length` applies. Hermes 1.0 ties it to the main model and URL."""
    if settings.standalone:
        return slot == MAIN
    if slot not in (MAIN, DELEGATE):
        return False
    if settings.rules.is_legacy:
        return True
    main = endpoint if slot == MAIN else endpoints.resolve_main_endpoint(settings)
    configured_url = settings.get_model_field("base_url").text or main.url.text
    is_main_model = model == get_main_model(settings, main).text
    return is_main_model and endpoint.url.text.rstrip("/") == configured_url.rstrip("/")


def get_max_turns(settings: Settings, slot: Slot) -> SourcedValue:
    # A standalone profile has the limits of 0.19, so that `ask` always terminates.
    is_limited = settings.standalone or settings.rules.is_legacy
    defaults = LEGACY_DEFAULTS if is_limited else settings.rules.defaults
    if slot.owner == DELEGATE:
        default = SourcedValue(defaults.delegate_turns, DEFAULT_SOURCE)
        return settings.get_value("delegation", "max_iterations").to_positive_number() or default
    configured = settings.get_value("agent", "max_turns") or settings.get_value("max_turns")
    if configured and not is_limited and is_unlimited(configured.value):
        return configured._replace(value=None)
    return configured.to_positive_number() or SourcedValue(defaults.max_turns, DEFAULT_SOURCE)
