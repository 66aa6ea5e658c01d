"""Resolve whether Hermes asks the main model for the title of each new chat."""

from profman.findings import KeyPath
from profman.hermes.rules import HermesRules
from profman.hermes.settings import Settings

_TASK_PATH = ("auxiliary", "title_generation")


def get_request_switch(rules: HermesRules) -> KeyPath:
    """Return the key that stops the request. On 1.0, a chat is then named after its first message."""
    return (*_TASK_PATH, "enabled" if rules.is_legacy else "model_upgrade_enabled")


def is_title_sent_to(settings: Settings, model: str) -> bool:
    """Return whether the title requests go to the main model, whose name is `model`."""
    switches = ((*_TASK_PATH, "enabled"), get_request_switch(settings.rules))
    if settings.standalone or any(settings.get_value(*path).value is False for path in switches):
        return False
    return settings.get_value(*_TASK_PATH, "model").text in ("", model)
