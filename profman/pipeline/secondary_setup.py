"""Set up the fallbacks and auxiliary tasks that a preset or a fleet lists."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from profman.formats import urls
from profman.hermes.providers import CUSTOM
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.pipeline.slot_setup import set_up_slot
from profman.planning import fallback_chain, secondary_slot
from profman.planning.draft import Draft
from profman.request import Request, SecondarySlotOptions
lazy from profman.servers.registry import ServerRegistry


def set_up_secondary_slots(
    servers: ServerRegistry | None,
    draft: Draft,
    secondary_slots: SecondarySlotOptions,
    adapt: Callable[[Slot, Request], Request] = lambda slot, request: request,
) -> None:
    """Set up the fallbacks and auxiliary tasks of `secondary_slots` in `draft`.

    `adapt` may modify the request for each slot. A slot that already matches is not changed.
    """
    chains = {MAIN: secondary_slots.fallbacks, DELEGATE: secondary_slots.delegate_fallbacks}
    for owner, chain in chains.items():
        if chain is None:
            continue
        distinct = {repr(table): table for table in chain}.values()
        requests = [_build_request(servers, draft, table) for table in distinct]
        slots = fallback_chain.arrange_fallbacks(draft, owner, requests)
        for slot, request in zip(slots, requests, strict=True):
            set_up_slot(servers, draft, slot, adapt(slot, request))
    if secondary_slots.aux == []:
        secondary_slot.clear_tasks(draft, [])
    # A later table overrides an earlier one, so that one task can differ from the rest.
    tables = {
        slot: table
        for table in secondary_slots.aux
        for slot in secondary_slot.list_task_slots(draft, table.get("tasks", []))
    }
    for slot, table in tables.items():
        set_up_slot(servers, draft, slot, adapt(slot, _build_request(servers, draft, table)))


def _build_request(servers: ServerRegistry | None, draft: Draft, table: dict[str, Any]) -> Request:
    """Return the request for one fallback or auxiliary `table`.

    If the main route has moved to another server, a table with no `base_url` or `provider`
    moves with it, provided that the new server has the table's model.
    """
    options = {key: value for key, value in table.items() if key != "tasks"}
    main = draft.get_route(MAIN)
    before = draft.base.routes[MAIN]
    has_moved = main.provider == CUSTOM and not urls.is_same_server(main.base_url, before.base_url)
    follows_main = has_moved and not options.keys() & {"base_url", "provider"}
    if follows_main and (not servers or servers.find_model(replace(main, model=table["model"]))):
        options |= main.server_options
    return Request.from_options(options, revalidate=False)
