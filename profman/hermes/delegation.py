"""Interpret `delegation.backend`, which selects a plugin strategy in place of the delegate.

A team is the list of profiles to which the backend `profile_routes` can send a task.
"""

from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.hermes.route import DELEGATE, Slot
from profman.hermes.settings import Settings

PLUGIN = "advanced-delegation"
MODEL_MAP = "model_map"
PROFILE_ROUTES = "profile_routes"
BACKEND = ("delegation", "backend")
MODEL_MAP_OPTIONS = ("delegation", "backends", MODEL_MAP, "options")
TEAM_SECTION = ("delegation", "backends", PROFILE_ROUTES)
TEAM_PROFILES = (*TEAM_SECTION, "profiles")
TEAM_DEFAULT = (*TEAM_SECTION, "default")
ENTRY_LISTS = {MODEL_MAP: MODEL_MAP_OPTIONS, PROFILE_ROUTES: TEAM_PROFILES}
"""The path of the list of routes, for each backend of the plugin."""
PLUGIN_BACKENDS = tuple(ENTRY_LISTS)


class BackendEntry(NamedTuple):
    """One item in the list of routes of a plugin backend."""

    path: KeyPath
    name: str
    description: str
    skip_reason: str
    """Why the plugin ignores this entry, or an empty string if it does not."""


def get_backend(settings: Settings) -> str:
    """Return the backend that routes delegated tasks, or an empty string for the built-in one."""
    if settings.rules.is_legacy or settings.standalone:
        return ""
    backend = settings.get_value(*BACKEND).text.lower()
    return "" if backend == "default" else backend


def uses_plugin_backend(settings: Settings) -> bool:
    return get_backend(settings) in PLUGIN_BACKENDS


def has_team(settings: Settings) -> bool:
    return get_backend(settings) == PROFILE_ROUTES


def is_slot_inactive(settings: Settings, slot: Slot) -> bool:
    """Return whether the selected backend leaves `slot` unused."""
    if slot == DELEGATE:
        return uses_plugin_backend(settings)
    is_option = slot.section[: len(MODEL_MAP_OPTIONS)] == MODEL_MAP_OPTIONS
    if not is_option:
        return False
    # An option that names an alias runs on the alias's slot, and not on its own.
    alias = find_option_alias(settings, settings.get_value(*slot.section).value)
    return get_backend(settings) != MODEL_MAP or bool(alias)


def list_backend_entries(settings: Settings) -> list[BackendEntry]:
    """Return the entries of the selected plugin backend, including those that it skips."""
    backend = get_backend(settings)
    list_path = ENTRY_LISTS.get(backend)
    items = settings.get_value(*list_path).value if list_path else None
    if not list_path or not isinstance(items, list):
        return []
    entries = []
    used_names = set()
    for index, item in enumerate(items):
        name = get_entry_text(item, "name")
        skip_reason = _find_missing_field(settings, backend, item)
        if not skip_reason and name in used_names:
            skip_reason = f"repeats the name {name}"
        if not skip_reason:
            used_names.add(name)
        description = get_entry_text(item, "description")
        entries.append(BackendEntry((*list_path, index), name, description, skip_reason))
    return entries


def list_active_entries(settings: Settings) -> list[BackendEntry]:
    """Return the entries from which the model selects one for each task."""
    return [entry for entry in list_backend_entries(settings) if not entry.skip_reason]


def get_default_path(settings: Settings) -> KeyPath:
    """Return the path of the key that names the entry for a task that selects none."""
    return ("delegation", "backends", get_backend(settings), "default")


def list_target_profiles(settings: Settings) -> list[str]:
    """Return the profiles to which the backend `profile_routes` can send a task."""
    if not has_team(settings):
        return []
    return list(dict.fromkeys(entry.name.lower() for entry in list_active_entries(settings)))


def find_option_alias(settings: Settings, option: Any) -> KeyPath:
    """Return the path of the alias that supplies the route of a `model_map` option, or `()`."""
    if _names_server(option):
        return ()
    model = get_entry_text(option, "model").lower()
    for section in (("model_aliases",), ("model", "aliases")):
        for alias in settings.get_value(*section).mapping:
            if str(alias).lower() == model:
                return (*section, alias)
    return ()


def get_entry_text(item: Any, key: str) -> str:
    """Return the string at `key` of the list `item` as one line, or "" if there is none."""
    value = item.get(key) if isinstance(item, dict) else None
    return normalize_text(value) if isinstance(value, str) else ""


def normalize_text(text: str) -> str:
    """Return `text` with its whitespace collapsed, as the plugin sends it to the model."""
    return " ".join(text.split())


def _find_missing_field(settings: Settings, backend: str, item: Any) -> str:
    required_keys = ("name", "description", "model") if backend == MODEL_MAP else ("name",)
    for key in required_keys:
        if not get_entry_text(item, key):
            return f"has no {key}"
    if backend != MODEL_MAP or _names_server(item) or find_option_alias(settings, item):
        return ""
    return "has neither provider nor base_url"


def _names_server(option: Any) -> bool:
    return bool(get_entry_text(option, "provider") or get_entry_text(option, "base_url"))
