"""Add, reorder and remove the fallbacks of the main slot or of the delegate."""

from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import urls
from profman.hermes import resolve, slots
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.hermes.slots import FALLBACK_CHAINS, LEGACY_FALLBACK
from profman.planning import entries, fallback_entries, team
from profman.planning.draft import Draft
from profman.request import Request


def find_or_add_fallback_slot(draft: Draft, owner: Slot, request: Request) -> Slot:
    """Return the fallback of `owner` that matches `request`, or append an empty one to its chain."""
    _prepare_chain(draft, owner)
    path = FALLBACK_CHAINS[owner]
    stored = draft.get_value(*path) or []
    chain: list[Any] = stored if isinstance(stored, list) else [stored]
    draft.set_value(path, chain)
    fallbacks = list_fallbacks(draft, owner)
    if route := _find_matching_route(draft, fallbacks, request):
        return route.slot
    number = 1 + sum(route.slot.section[:-1] == path for route in fallbacks)
    chain.append({})
    return slots.create_fallback_slot((*path, len(chain) - 1), number)


def arrange_fallbacks(draft: Draft, owner: Slot, requests: list[Request]) -> list[Slot]:
    """Rebuild the chain of `owner` with one slot for each of `requests`, and return those slots.

    An existing fallback that matches a request keeps its keys.
    """
    if requests:
        _prepare_chain(draft, owner)
    current_routes = list_fallbacks(draft, owner)
    unmatched = list(current_routes)
    matches = []
    for request in requests:
        match = _find_matching_route(draft, unmatched, request)
        matches.append(match)
        unmatched = [route for route in unmatched if route is not match]
    if matches == current_routes:
        return [route.slot for route in current_routes]
    chain: list[Any] = [draft.get_value(*route.slot.section) if route else {} for route in matches]
    _replace_chain(draft, owner, chain)
    return [
        slots.create_fallback_slot((*FALLBACK_CHAINS[owner], index), index + 1)
        for index in range(len(chain))
    ]


def clear_fallbacks(draft: Draft, owner: Slot) -> None:
    _replace_chain(draft, owner, [])
    entries.remove_unused_data(draft)


def list_fallbacks(draft: Draft, owner: Slot) -> list[Route]:
    routes = resolve.resolve_routes(draft.settings).values()
    return [route for route in routes if route.slot.is_fallback_of(owner)]


def _prepare_chain(draft: Draft, owner: Slot) -> None:
    """Raise an error if Hermes reads no chain of `owner`, and report the limits of a new chain."""
    if owner != DELEGATE or draft.settings.standalone:
        return
    if draft.rules.is_legacy:
        message = "Hermes 0.19 gives a delegate the main model's fallbacks, and reads no others."
        command = build_fix(Operation.FALLBACK_ADD, profile=draft.name, model="MODEL")
        fix = Fix(t"Upgrade Hermes, or add the fallback for both: {command}")
        raise create_error(FindingCode.INTENT_NOT_CARRIED, message, fix)
    team.report_unused_fallbacks(draft)
    has_own_route = resolve.resolve_delegate_route(draft.settings)
    has_own_chain = draft.get_value(*FALLBACK_CHAINS[DELEGATE]) is not None
    if not has_own_route and not has_own_chain and list_fallbacks(draft, MAIN):
        message = "Delegated tasks no longer use the main model's fallbacks."
        draft.add_note(FindingCode.DELEGATE_LIMITS, message)


def _replace_chain(draft: Draft, owner: Slot, chain: list[dict[str, Any]]) -> None:
    """Write `chain`, and remove the legacy key and the managed entries that no slot uses."""
    if owner == MAIN and draft.get_value(*LEGACY_FALLBACK):
        draft.remove_keys(LEGACY_FALLBACK)
    path = FALLBACK_CHAINS[owner]
    if chain:
        draft.set_value(path, chain)
    elif draft.get_value(*path):
        draft.remove_keys(path)
    fallback_entries.remove_unused_entries(draft)


def _find_matching_route(draft: Draft, routes: list[Route], request: Request) -> Route | None:
    return next((route for route in routes if _matches_request(draft, route, request)), None)


def _matches_request(draft: Draft, route: Route, request: Request) -> bool:
    url = request.base_url and urls.normalize_base_url(
        draft.settings.expand_variables(request.base_url)
    )
    provider = draft.rules.providers.get_canonical_name(request.provider.lower())
    is_same_server = (
        urls.is_same_server(url, route.base_url) if url else provider in ("", route.provider)
    )
    return is_same_server and draft.get_base_model(route.model) == draft.get_base_model(
        request.model
    )
