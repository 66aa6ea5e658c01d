"""The settings that Hermes stores under a model's name: timeouts, effort and entry membership."""

from profman.findings import KeyPath
from profman.formats import keypath
from profman.hermes import fields, resolve
from profman.hermes.route import MANAGED_ENTRIES, Route, is_fallback_entry
from profman.planning import managed_keys
from profman.planning.draft import Draft

_EFFORT_OVERRIDES: KeyPath = ("agent", "reasoning_overrides")


def copy_model_settings(draft: Draft, previous: Route, model: str) -> None:
    """Copy the settings stored under the name `previous.model` to the name `model`."""
    for section in _list_model_sections(draft, previous):
        values = draft.get_value(*section, previous.model)
        if isinstance(values, dict):
            existing = draft.settings.get_value(*section, model).mapping
            draft.set_value((*section, model), keypath.copy_data(existing | values))
    override = fields.find_effort_override_path(draft.settings, previous.model)
    if override and not _is_used_by_other_slot(draft, previous, model):
        draft.set_value((*_EFFORT_OVERRIDES, model), keypath.copy_data(draft.get_value(*override)))
    if previous.slot not in MANAGED_ENTRIES:
        _add_to_tuning_entry(draft, previous, model)


def remove_model_settings(draft: Draft, route: Route, model: str) -> None:
    """Remove the settings under the name `model` on the server of `route`, if no slot uses it."""
    if any(other.model == model for other in resolve.resolve_routes(draft.settings).values()):
        return
    for section in (*_list_timeout_sections(route), _EFFORT_OVERRIDES):
        draft.remove_keys((*section, model))
        managed_keys.untrack_key(draft, (*section, model))


def _list_model_sections(draft: Draft, route: Route) -> list[KeyPath]:
    """Return the paths of the mappings keyed by model name, except those in managed entries."""
    entry_paths = [entry.path for entry in draft.settings.list_entries_by_url(route.base_url)]
    user_sections = [
        (*path, "models") for path in entry_paths if path not in MANAGED_ENTRIES.values()
    ]
    return [*_list_timeout_sections(route), *user_sections]


def _list_timeout_sections(route: Route) -> list[KeyPath]:
    """Return the `providers.<name>.models` paths that contain the timeouts of `route`."""
    return list({path[:3] for path in route.timeouts_by_path if path[0] == "providers"})


def _is_used_by_other_slot(draft: Draft, route: Route, model: str) -> bool:
    """Return whether another slot uses `model`, and so shares its per-model effort."""
    stored_routes = draft.base.routes.values()
    return any(other.model == model and other.slot != route.slot for other in stored_routes)


def _add_to_tuning_entry(draft: Draft, previous: Route, model: str) -> None:
    """List `model` in the entry whose `extra_body` applied to `previous`."""
    entry = draft.settings.find_extra_body_entry(previous.base_url, previous.model)
    current = draft.settings.find_extra_body_entry(previous.base_url, model)
    if not entry or entry.path in MANAGED_ENTRIES.values() or (current and current.model):
        return
    if entry == current or is_fallback_entry(entry.path):
        return
    listed = draft.get_value(*entry.path, "models")
    if isinstance(listed, list):
        draft.set_value((*entry.path, "models"), [*listed, model])
    else:
        draft.set_value((*entry.path, "models", model), {})
