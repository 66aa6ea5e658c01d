"""Adapt the routes of an imported profile to the receiver's models and servers."""

import os
from contextlib import suppress
from dataclasses import replace

from profman import setting_specs
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_warning
from profman.fixes.fix import Fix
from profman.formats import urls
from profman.hermes.providers import CUSTOM
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.pipeline.slot_setup import plan_missing_derived_model, set_up_slot
from profman.planning.draft import Draft
from profman.request import Request
lazy from profman.servers.registry import ServerRegistry

_DELEGATE_SETTINGS = (*setting_specs.BODY_FIELDS, "max_tokens", "max_turns", "keep_alive")


def retarget_routes(servers: ServerRegistry | None, draft: Draft, request: Request) -> None:
    """Apply `request` to the main route of `draft`, and update the routes on the same server.

    If `servers` is given, also recreate the derived models that the routes use.
    """
    imported_routes = draft.base.routes
    if not request.is_empty:
        set_up_slot(servers, draft, MAIN, _resolve_local_request(servers, request))
    for route in imported_routes.values():
        if route.slot != MAIN and request.has_route_options:
            _retarget_secondary_route(servers, draft, route, request)
        if servers:
            plan_missing_derived_model(servers, draft, draft.get_route(route.slot))


def _resolve_local_request(servers: ServerRegistry | None, request: Request) -> Request:
    """Return `request` with the API key from the shell and the URL of the model's local server.

    An imported draft has no access to the shell's variables, and its URL is the sender's.
    """
    if request.api_key_env and not request.api_key:
        request = replace(request, api_key=os.environ.get(request.api_key_env, "").strip())
    if servers and request.model and not (request.base_url or request.provider):
        with suppress(ProfmanError):
            return replace(request, base_url=servers.find_model_route(request.model).base_url)
    return request


def _retarget_secondary_route(
    servers: ServerRegistry | None, draft: Draft, imported: Route, request: Request
) -> None:
    """Move the route `imported` to the new main server, if it used the old one.

    If it used the old main model and is not a fallback, it also gets the new main model.
    """
    old = draft.base.routes[MAIN]
    new = draft.get_route(MAIN)
    if new.provider != CUSTOM or not urls.is_same_server(imported.base_url, old.base_url):
        return
    model = draft.get_base_model(imported.model)
    if model == draft.get_base_model(old.model) and imported.slot.role != "fallback":
        model = draft.get_base_model(new.model)
    if (model, new.base_url) == (draft.get_base_model(imported.model), old.base_url):
        return
    if servers and not servers.find_model(replace(new, model=model)):
        message = f"base_url is unchanged: {urls.format_origin(new.base_url)} lacks {model}."
        fix = imported.build_fix(model="MODEL", base_url=new.base_url)
        if imported.slot.role == "fallback":
            command = imported.build_clear_fallbacks_fix()
            fix = Fix(t"Remove the fallbacks with `{command}`, and add your own.")
        draft.findings.append(
            build_warning(FindingCode.MODEL_MISSING, message, fix).with_location(
                draft.name, imported.slot
            )
        )
        return
    delegate_to = draft.state.delegate_to
    tuning = setting_specs.get_configured_values(draft.base.settings, imported)
    options = {"model": model, "derive": request.derive} | new.server_options
    if imported.slot == DELEGATE:
        options |= {name: tuning[name] for name in _DELEGATE_SETTINGS if name in tuning}
    set_up_slot(servers, draft, imported.slot, Request.from_options(options))
    draft.state.delegate_to = delegate_to
