"""Find the model name that Hermes uses for the main slot, a provider entry or a task."""

from profman.hermes.endpoints import Endpoint
from profman.hermes.route import Slot
from profman.hermes.settings import Settings, SourcedValue


def get_main_model(settings: Settings, endpoint: Endpoint) -> SourcedValue:
    model = settings.get_model_field("default")
    if endpoint.entry and model.text.lower() in ("", *endpoint.entry.names):
        return get_entry_model(settings, endpoint) or model
    return model


def get_entry_model(settings: Settings, endpoint: Endpoint) -> SourcedValue:
    entry = endpoint.entry
    return (
        settings.get_first_value(entry.path, "default_model", "model") if entry else SourcedValue()
    )


def get_task_model(settings: Settings, slot: Slot) -> SourcedValue:
    model = settings.get_value(*slot.section, "model")
    return SourcedValue() if model.text.lower() in ("", "auto") else model
