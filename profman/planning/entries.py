"""Maintain the provider entries that store a slot's request fields and per-model context length."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from profman.facts import Model, is_cloud_name
from profman.finding_codes import FindingCode
from profman.findings import KeyPath, build_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath, urls
from profman.formats.keypath import MISSING
from profman.formats.text import format_list
from profman.hermes import endpoints, fields, keep_alive, resolve
from profman.hermes.providers import CUSTOM, MANAGED
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route, Slot, is_fallback_entry
from profman.planning import api_keys, fallback_entries, managed_keys
from profman.planning.draft import Draft
from profman.planning.model_settings import copy_model_settings
from profman.setting_specs import BODY_FIELDS, FIELD_ALIASES

_DELEGATE_OVERRIDES: KeyPath = ("delegation", "request_overrides")
_SAMPLING_FIELDS = (*BODY_FIELDS, *FIELD_ALIASES.values(), "max_tokens", "seed")
"""The model-independent request fields, which are kept when the model changes."""


def set_field(draft: Draft, slot: Slot, field: KeyPath, value: Any) -> None:
    """Set the request field `field` of `slot` to `value`, preserving its other fields."""
    route = draft.get_route(slot)
    active_entry = draft.settings.find_extra_body_entry(route.base_url, route.model)
    named_entry = fields.find_exclusive_entry(
        draft.settings, endpoints.resolve_main_endpoint(draft.settings)
    )
    if slot == DELEGATE and route.is_discovered:
        entry = _DELEGATE_OVERRIDES  # it has no URL to match an entry by
    elif slot == MAIN and named_entry:
        entry = named_entry.path
    elif active_entry and active_entry.model:
        entry = active_entry.path
    else:
        # Hermes uses one entry only, so the managed one must repeat the entry that it shadows.
        entry = _bind_managed_entry(draft, route)
        if active_entry:
            for name, inherited in draft.get_value(*active_entry.path, "extra_body").items():
                managed_keys.write_key(
                    draft, (*entry, "extra_body", name), keypath.copy_data(inherited)
                )
    managed_keys.write_key(draft, (*entry, "extra_body", *field), value)
    for section in _list_overriding_sections(draft, slot):
        if draft.get_value(*section, "extra_body", *field) is not None:
            managed_keys.write_key(draft, (*section, "extra_body", *field), value)
    if draft.rules.is_legacy and not draft.settings.list_entries_by_url(route.base_url):
        message = "custom_providers is not a list, so Hermes would ignore the entry that stores these settings."
        fix = build_fix(Operation.CHECK, profile=draft.name, fix=True, offline=True)
        draft.findings.append(
            build_error(FindingCode.WRONG_TYPE, message, fix).with_location(draft.name)
        )


def set_sampling_field(
    draft: Draft, route: Route, model: Model | None, name: str, value: Any
) -> None:
    """Set the request field `name`, and its alias if `route` or the server of `model` uses that."""
    set_field(draft, route.slot, (name,), value)
    alias = FIELD_ALIASES.get(name)
    if alias and (alias in route.body or (model and model.traits.uses_sampling_aliases)):
        set_field(draft, route.slot, (alias,), value)


def _list_overriding_sections(draft: Draft, slot: Slot) -> list[KeyPath]:
    """Return the sections whose `extra_body` takes precedence for `slot` in some Hermes version."""
    if slot == DELEGATE:
        return [_DELEGATE_OVERRIDES]
    if slot != MAIN:
        return []
    named = endpoints.resolve_main_endpoint(draft.settings).entry
    return [named.path, MANAGED_ENTRIES[MAIN]] if named else []


def set_model_context(draft: Draft, slot: Slot, context: int) -> None:
    """Write `context` as the per-model context length of the model in `slot`."""
    route = draft.get_route(slot)
    path = draft.settings.find_context_length_path(route.base_url, route.model)
    draft.set_value(
        path or (*_bind_managed_entry(draft, route), "models", route.model, "context_length"),
        context,
    )


def set_tls_verification(draft: Draft, slot: Slot, trust: bool | str) -> None:
    """Write `trust`, a CA file or False for no TLS verification, to the entry of `slot`.

    True is the default, and is not written.
    """
    route = draft.get_route(slot)
    if trust is not True and trust != route.tls_verify:
        draft.set_value(
            (*_bind_managed_entry(draft, route), "ssl_ca_cert" if trust else "ssl_verify"), trust
        )


def migrate_entry(
    draft: Draft, old_route: Route, *, keeps_settings: bool = False, is_planned: bool = True
) -> None:
    """Move the settings of `old_route` to the current model and URL of its slot.

    A derived model gets all settings. With `keeps_settings`, so does any model on that server.
    If `is_planned`, the slot is planned afterwards, which restores or reports its keep-alive.
    """
    new_route = draft.get_route(old_route.slot)
    entry_path = MANAGED_ENTRIES[old_route.slot]
    if (new_route.model, new_route.base_url) == (old_route.model, old_route.base_url):
        return
    is_same_server = urls.is_same_server(new_route.base_url, old_route.base_url)
    has_same_base = draft.get_base_model(new_route.model) == draft.get_base_model(old_route.model)
    is_same_model = is_same_server and (keeps_settings or has_same_base)
    old_entry = draft.settings.find_extra_body_entry(old_route.base_url, old_route.model)
    if draft.get_value(*entry_path) and new_route.supports_extra_body:
        _rebind_entry(draft, old_route, new_route, is_same_server, is_same_model)
    elif draft.get_value(*entry_path):
        draft.remove_keys(entry_path)
        managed_keys.untrack_key(draft, entry_path)
    if is_same_model:
        copy_model_settings(draft, old_route, new_route.model)
        if old_entry and old_entry.path != entry_path:
            _copy_user_fields(draft, old_entry.path, new_route)
    planned_fields = keep_alive.get_fields(old_route) if is_planned else {}
    _report_dropped_fields(draft, old_route, new_route, excluded_fields=planned_fields)


def _report_dropped_fields(
    draft: Draft, old_route: Route, new_route: Route, excluded_fields: Collection[str]
) -> None:
    body = draft.get_route(old_route.slot).body
    dropped = [
        name
        for name in old_route.body
        if name not in (*body, *excluded_fields) and old_route.get_source(name).is_in_extra_body
    ]
    if not dropped:
        return
    if new_route.supports_extra_body:
        reason = f"these fields were set for {old_route.model} on its server"
    else:
        reason = explain_no_extra_body(new_route)
    message = f"Requests no longer include {format_list(dropped)}, since {reason}."
    draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)


def _rebind_entry(
    draft: Draft, old_route: Route, new_route: Route, is_same_server: bool, is_same_model: bool
) -> None:
    """Bind the managed entry to `new_route`, and remove the keys specific to `old_route`."""
    entry_path = _bind_managed_entry(draft, new_route)
    context = draft.get_value(*entry_path, "models", old_route.model, "context_length")
    draft.remove_keys((*entry_path, "models"))
    if is_same_model and context:
        set_model_context(draft, old_route.slot, context)
    kept_fields = set(_SAMPLING_FIELDS)
    if is_same_server and not is_cloud_name(new_route.model):
        kept_fields.update(keep_alive.FIELDS)
    for name in draft.settings.get_value(*entry_path, "extra_body").mapping:
        if not is_same_model and name not in kept_fields:
            draft.remove_keys((*entry_path, "extra_body", name))
    for name in draft.settings.get_value(*entry_path).mapping:
        if not is_same_server and name not in ("base_url", "default_model", "extra_body"):
            draft.remove_keys((*entry_path, name))  # the API key or headers of the old server


@contextmanager
def sync_managed_entries(draft: Draft) -> Iterator[None]:
    """After the block, update the managed entries for its edits of a model, URL or `max_tokens`."""
    slots = [
        slot for slot, path in MANAGED_ENTRIES.items() if isinstance(draft.get_value(*path), dict)
    ]
    old_routes = resolve.resolve_routes(draft.settings) if slots else {}
    old_max_tokens = draft.get_value("model", "max_tokens")
    yield
    _sync_max_tokens(draft, old_max_tokens)
    is_rerouted = False
    for slot in slots:
        old_route = old_routes.get(slot)
        if old_route is None:
            continue
        entry_path = MANAGED_ENTRIES[slot]
        binding = (
            draft.get_value(*entry_path, "default_model"),
            draft.get_value(*entry_path, "base_url"),
        )
        slot_exists = slot == MAIN or draft.get_value("delegation", "base_url")
        if slot_exists and binding == (old_route.model, old_route.url_reference):
            is_rerouted |= (
                draft.get_route(old_route.slot).endpoint_identity != old_route.endpoint_identity
            )
            migrate_entry(draft, old_route, is_planned=False)
    if is_rerouted or DELEGATE in slots:
        separate_delegate(draft)
    if is_rerouted:
        remove_empty_entries(draft)
    _prune_route_state(draft)


def _sync_max_tokens(draft: Draft, previous: Any) -> None:
    """Update the managed entry's copy of `model.max_tokens` if that changed from `previous`.

    The copy exists for Hermes 1.0, and would override the new value.
    """
    copy_path = (*MANAGED_ENTRIES[MAIN], "extra_body", "max_tokens")
    current = draft.get_value("model", "max_tokens")
    if previous is not None and current != previous and draft.get_value(*copy_path) == previous:
        managed_keys.write_key(draft, copy_path, MISSING if current is None else current)
        remove_empty_entries(draft)


def _copy_user_fields(draft: Draft, entry_path: KeyPath, route: Route) -> None:
    """Copy the request fields at `entry_path` to `route` if that entry no longer applies to it."""
    active_entry = draft.settings.find_extra_body_entry(route.base_url, route.model)
    if active_entry is None or active_entry.path != entry_path:
        with managed_keys.record_writes(draft, None):
            for name, value in draft.get_value(*entry_path, "extra_body").items():
                set_field(draft, route.slot, (name,), keypath.copy_data(value))


def separate_delegate(draft: Draft) -> bool:
    """Make the delegate match a different provider entry than its parent and the fallbacks.

    Return whether it can have its own request fields.
    """
    if not draft.get_value("delegation", "base_url"):
        child = resolve.resolve_delegate_route(draft.settings)
        return bool(child and child.is_discovered)
    parent = draft.get_route(MAIN)
    child = draft.get_route(DELEGATE)
    settings = draft.settings
    entry = settings.find_extra_body_entry(child.base_url, child.model)
    is_entry_shared = (
        entry
        and entry.model
        and entry == settings.find_extra_body_entry(parent.base_url, parent.model)
    )
    has_conflict = is_entry_shared or parent.model.lower() == child.model.lower()
    # Also separate models with the same base: deriving could give them the same name.
    has_same_base = draft.get_base_model(parent.model) == draft.get_base_model(child.model)
    if entry and is_fallback_entry(entry.path):
        has_conflict = True
    elif parent.base_url != child.base_url or not (has_conflict or has_same_base):
        return True
    # Hermes matches entries by the URL string, so an alias of the URL selects another entry.
    alias_url = urls.get_loopback_alias(child.base_url)
    if not alias_url:
        return not has_conflict
    draft.set_value(("delegation", "base_url"), alias_url)
    if draft.get_value(*MANAGED_ENTRIES[DELEGATE]):
        draft.set_value((*MANAGED_ENTRIES[DELEGATE], "base_url"), alias_url)
    if server_entry := settings.find_extra_body_entry(child.base_url, ""):
        # This entry applied to every model at the original URL, so the delegate keeps its fields.
        aliased_route = draft.get_route(DELEGATE)
        with managed_keys.record_writes(draft, None):
            for name, value in draft.get_value(*server_entry.path, "extra_body").items():
                if not aliased_route.get_source(name).is_in_extra_body:
                    set_field(draft, DELEGATE, (name,), keypath.copy_data(value))
    return True


def remove_empty_entries(draft: Draft) -> None:
    """Remove each managed entry that contains only a URL and a model name."""
    for entry_path in MANAGED_ENTRIES.values():
        entry = draft.get_value(*entry_path)
        if isinstance(entry, dict) and entry.keys() <= {"base_url", "default_model"}:
            draft.remove_keys(entry_path)
    for entry_path in fallback_entries.list_entry_paths(draft):
        if draft.settings.get_value(*entry_path).mapping.keys() == {"base_url", "default_model"}:
            draft.remove_keys(entry_path)


def _prune_route_state(draft: Draft) -> None:
    """Remove the items of `derived_from` and `check_urls` that no route uses."""
    state = draft.state
    if not state.derived_from and not state.check_urls:
        return
    routes = resolve.resolve_routes(draft.settings).values()
    models = {route.model for route in routes}
    state.derived_from = {name: base for name, base in state.derived_from.items() if name in models}
    state.check_urls = {
        url: check_url
        for url, check_url in state.check_urls.items()
        if any(
            urls.is_same_server(url, route.base_url) or url == route.base_url for route in routes
        )
    }


def _bind_managed_entry(draft: Draft, route: Route) -> KeyPath:
    """Write the URL and the model of `route` to its slot's managed entry, and return its path."""
    entry_path = MANAGED_ENTRIES.get(route.slot) or fallback_entries.choose_entry_path(draft, route)
    draft.set_value((*entry_path, "base_url"), route.url_reference)
    draft.set_value((*entry_path, "default_model"), route.model)
    return entry_path


def remove_unused_data(draft: Draft) -> None:
    """Remove the managed entries, state and stored secrets that no route uses."""
    remove_empty_entries(draft)
    _prune_route_state(draft)
    api_keys.remove_unused_secrets(draft)


def report_unsent_field(draft: Draft, route: Route, field: str) -> None:
    """Add a note that explains why the request field `field` was not written for `route`."""
    if not route.model:
        reason = "it is stored per model, and no model is set"
    elif route.supports_extra_body:
        reason = (
            "the delegate has the model and URL of its parent or a fallback, so Hermes uses theirs"
        )
    else:
        reason = explain_no_extra_body(route)
    draft.add_note(FindingCode.INTENT_NOT_CARRIED, f"The {field} was not set: {reason}.")


def explain_no_extra_body(route: Route) -> str:
    """Return why Hermes sends no `extra_body` on `route`."""
    if route.provider == MANAGED:
        return "Hermes's managed llama.cpp server has no URL until a chat has started it"
    if route.provider == CUSTOM:
        return (
            f"Hermes uses the API mode {route.api_mode} at this URL, and sends it no extra fields"
        )
    return f"Hermes sends extra fields only to a custom URL, not to the provider {route.provider}"
