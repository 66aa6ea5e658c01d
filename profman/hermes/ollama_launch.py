"""Detect a stale model in the provider entry that `ollama launch hermes` writes."""

from profman.findings import KeyPath
from profman.hermes.settings import Settings

_ENTRY = "ollama-launch"


def find_stale_model_key(settings: Settings) -> KeyPath | None:
    """Return the path of the entry's `default_model` if it differs from `model.default`.

    `ollama launch hermes` then treats the config as stale, and overwrites it with its stored model.
    """
    if settings.get_model_field("provider").text.lower() != _ENTRY:
        return None
    recorded = settings.get_value("providers", _ENTRY, "default_model")
    model = settings.get_model_field("default")
    return recorded.source.path if recorded and model and recorded.text != model.text else None
