"""Maintain the provider entries that profman writes for fallbacks.

An entry either holds the request fields for one model and URL, which Hermes 1.0 matches, or gives
a server the name that Hermes 0.19 needs. Only the first kind has a `default_model`.
"""

from itertools import count

from profman.finding_codes import FindingCode
from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.text import format_list
from profman.hermes import resolve
from profman.hermes.providers import CUSTOM
from profman.hermes.route import FALLBACK_ENTRY_PREFIX, MAIN, Route, Slot, is_fallback_entry
from profman.planning.draft import Draft

_SERVER_KEYS = ("base_url", "api_key", "api_mode")


def choose_entry_path(draft: Draft, route: Route) -> KeyPath:
    """Return the path of the entry for the request fields of `route`, which may not exist yet."""
    return _find_field_entry(draft, route) or _choose_unused_path(draft)


def list_entry_paths(draft: Draft) -> list[KeyPath]:
    paths = [("providers", name) for name in draft.settings.get_value("providers").mapping]
    return [path for path in paths if is_fallback_entry(path)]


def name_second_server(draft: Draft, slot: Slot) -> None:
    """Move the server keys of `slot` to a named entry if it has the main model on another server.

    Hermes 0.19 distinguishes two servers of one model only by their provider names. A fallback
    with request fields is left unnamed, since Hermes 1.0 would then omit those.
    """
    route = draft.get_route(slot)
    main = draft.get_route(MAIN)
    is_second_server = route.model == main.model and route.base_url != main.base_url
    is_unnamed = draft.get_value(*slot.section, "provider") == CUSTOM
    has_fields = not draft.rules.is_legacy and _find_field_entry(draft, route)
    if slot.owner == MAIN and is_second_server and is_unnamed and not has_fields:
        entry_path = _choose_unused_path(draft)
        _move_server_keys(draft, slot.section, entry_path)
        draft.set_value((*slot.section, "provider"), entry_path[-1])


def inline_named_server(draft: Draft, slot: Slot) -> None:
    """Revert `name_second_server` for `slot`, unless its entry has other keys."""
    entry_path = ("providers", draft.get_value(*slot.section, "provider"))
    entry = draft.settings.get_value(*entry_path).mapping if is_fallback_entry(entry_path) else {}
    if not entry or not entry.keys() <= set(_SERVER_KEYS):
        return
    for key in entry:
        draft.set_value((*slot.section, key), draft.get_value(*entry_path, key))
    draft.set_value((*slot.section, "provider"), CUSTOM)
    _remove_entry_if_unused(draft, entry_path)


def move_entry(draft: Draft, old_route: Route) -> None:
    """Move the request fields of the fallback `old_route` to its slot's current model and URL."""
    old_path = _find_field_entry(draft, old_route)
    if old_route.slot.role != "fallback" or not old_path:
        return
    route = draft.get_route(old_route.slot)
    if _find_field_entry(draft, route) == old_path:
        return
    body = keypath.copy_data(draft.get_value(*old_path, "extra_body") or {})
    _remove_entry_if_unused(draft, old_path)
    active_entry = draft.settings.find_extra_body_entry(route.base_url, route.model)
    has_own_entry = active_entry and active_entry.model
    if route.supports_extra_body and not has_own_entry and not find_sharing_slot(draft, route):
        entry = {"base_url": route.url_reference, "default_model": route.model, "extra_body": body}
        draft.set_value(_choose_unused_path(draft), entry)
    sent_fields = draft.get_route(route.slot).body
    if dropped := [name for name, value in body.items() if sent_fields.get(name) != value]:
        message = (
            f"The {format_list(dropped)} of {old_route.model} cannot be set for {route.model}."
        )
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)


def list_sharing_routes(draft: Draft, route: Route) -> list[Route]:
    """Return the other routes with the model and URL of `route`, which get the same entry."""
    return [
        other
        for other in resolve.resolve_routes(draft.settings).values()
        if other.slot != route.slot and other.slot.role in ("main", "delegate", "fallback")
        if (other.model.lower(), other.base_url) == (route.model.lower(), route.base_url)
    ]


def find_sharing_slot(draft: Draft, route: Route) -> Slot | None:
    """Return the main slot or the delegate if it would get the request fields of `route` too."""
    slots = (other.slot for other in list_sharing_routes(draft, route))
    return next((slot for slot in slots if slot.role != "fallback"), None)


def remove_unused_entries(draft: Draft) -> None:
    for path in list_entry_paths(draft):
        _remove_entry_if_unused(draft, path)


def _remove_entry_if_unused(draft: Draft, path: KeyPath) -> None:
    for route in resolve.resolve_routes(draft.settings).values():
        sections = {source.path[:2] for source in route.sources.values()}
        if path in sections or draft.get_value(*route.slot.section, "provider") == path[-1]:
            return
    draft.remove_keys(path)


def _find_field_entry(draft: Draft, route: Route) -> KeyPath | None:
    for entry in draft.settings.list_entries_by_url(route.base_url):
        if is_fallback_entry(entry.path) and entry.model == route.model:
            return entry.path
    return None


def _choose_unused_path(draft: Draft) -> KeyPath:
    paths = (("providers", f"{FALLBACK_ENTRY_PREFIX}{number}") for number in count(1))
    return next(path for path in paths if not draft.get_value(*path))


def _move_server_keys(draft: Draft, source: KeyPath, destination: KeyPath) -> None:
    for key in _SERVER_KEYS:
        if value := draft.get_value(*source, key):
            draft.set_value((*destination, key), value)
            draft.remove_keys((*source, key))
