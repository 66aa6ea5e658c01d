"""Set up one slot of a draft: find its server, route it, inspect its model, plan its settings."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
lazy import logging

from profman.facts import Model, ServerFacts
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_warning
from profman.fixes.fix import build_repair_fix
from profman.formats import urls
from profman.hermes import resolve
from profman.hermes.route import MAIN, Route, Slot
from profman.planning import context_length, effort, sampling, secondary_slot, target
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft, EffortStep
from profman.planning.slot import plan_slot, repeat_effort_step, route_slot
from profman.request import Request
from profman.store import templates
lazy from profman.servers.registry import ServerRegistry


def set_up_slot(servers: ServerRegistry | None, draft: Draft, slot: Slot, request: Request) -> None:
    """Plan `slot` of `draft` from `request`. If `servers` is None, no model is inspected."""
    request = _add_default_preset(draft, slot, request)
    if servers is None:
        desired = route_slot(draft, slot, request)
        plan_slot(draft, slot, request, desired, ServerFacts())
        return
    location = _find_server(servers, draft, slot, request)
    # The origin has no user info, path or query, any of which may hold a credential.
    origin = urls.format_origin(location.base_url) if location else "as requested or configured"
    logging.getLogger(__name__).debug(
        "Server for profile %s, slot %s: %s", draft.name, slot, origin
    )
    desired = route_slot(draft, slot, request, location)
    facts = _inspect_model(servers, draft, slot, desired, may_derive=request.derive)
    plan_slot(draft, slot, request, desired, facts)
    if slot == MAIN:
        _adjust_inherited_efforts(servers, draft)


def _add_default_preset(draft: Draft, slot: Slot, request: Request) -> Request:
    """Return `request` with the preset that supplies the defaults for a new model in `slot`."""
    name = draft.state.preset if slot == MAIN else "reasoning"
    if (request.has_route_options or request.source_profile) and name in templates.list_templates(
        "preset"
    ):
        return replace(request, default_preset=templates.load_preset(name))
    return request


def plan_missing_derived_model(servers: ServerRegistry, draft: Draft, route: Route) -> None:
    """Plan to create the derived model of `route` if its server has only the base model.

    This happens with a profile from another machine. If neither model is found, add a warning.
    """
    is_planned = any(action.name == route.model for action in draft.actions)
    if route.model not in draft.state.derived_from or is_planned or servers.find_model(route):
        return
    if servers.find_model(replace(route, model=draft.get_base_model(route.model))):
        set_up_slot(servers, draft, route.slot, Request())
    else:
        message = f"The derived model {route.model} must be created if its server lacks it."
        finding = build_warning(FindingCode.MODEL_DERIVED, message, build_repair_fix(draft.name))
        draft.findings.append(finding.with_location(draft.name, route.slot))


def adjust_planned_efforts(servers: ServerRegistry, draft: Draft) -> None:
    """Adjust the efforts that `set_up_slot` planned to the levels that a probe has since found."""
    planned_slots = {step.slot for step in draft.effort_steps}
    routes = resolve.resolve_routes(draft.settings)
    steps = [
        step
        for step in draft.effort_steps
        if step.slot in routes
        and routes[step.slot].get_source("reasoning_effort").path not in draft.raw_paths
    ]
    main_steps = [step for step in steps if step.slot == MAIN]
    if all(
        _describe_planned_model(servers, routes[MAIN], step) == step.model for step in main_steps
    ):
        steps = [step for step in steps if step.slot != MAIN]
    for step in reversed(steps):
        effort.revert_step(draft, step)
    for step in steps:
        model = _describe_planned_model(servers, routes[step.slot], step)
        repeat_effort_step(draft, step, model)
    if MAIN in planned_slots:
        _adjust_inherited_efforts(servers, draft, excluded_slots=planned_slots)


def _describe_planned_model(
    servers: ServerRegistry, route: Route, step: EffortStep
) -> Model | None:
    """Return the current description of the model that `step` was planned for."""
    if step.model is None:
        return None
    return servers.find_model(replace(route, model=step.model.name))


def _adjust_inherited_efforts(
    servers: ServerRegistry, draft: Draft, excluded_slots: Collection[Slot] = ()
) -> None:
    """Adjust the fallbacks and the delegate whose inherited effort has changed."""
    routes = resolve.resolve_routes(draft.settings).values()
    fallbacks = [route for route in routes if route.slot.role == "fallback"]
    delegates = [route for route in routes if route.slot.role == "delegate"]
    for route in fallbacks + delegates:
        if route.slot in excluded_slots:
            continue
        previous = draft.base.routes.get(route.slot)
        if not previous or previous.effort == route.effort or route.is_hosted:
            continue
        if route.slot.role == "fallback":
            secondary_slot.plan_fallback_effort(draft, route, servers.find_model(route))
        else:
            effort.adjust_inherited_effort(draft, route, servers.find_model(route))


def _inspect_model(
    servers: ServerRegistry, draft: Draft, slot: Slot, desired: DesiredSettings, *, may_derive: bool
) -> ServerFacts:
    """Query the server for the model of `slot`. This may load the model, but edits nothing."""
    if not (desired.adjusts_context_length or desired.adjusts_effort):
        return ServerFacts()
    route = draft.get_route(slot)
    base = replace(route, model=draft.get_base_model(route.model))
    model = servers.find_model(base) or servers.find_model(route)
    if model is None:
        return ServerFacts()
    with suppress(ProfmanError):  # the probe reports a model that does not load
        model = servers.fetch_complete_model(replace(route, model=model.name))
        desired = desired.resolve_for_model(route.model, model)
        return _inspect_context_length(servers, draft, route, desired, model, may_derive=may_derive)
    return ServerFacts(model)


def _inspect_context_length(
    servers: ServerRegistry,
    draft: Draft,
    route: Route,
    desired: DesiredSettings,
    model: Model,
    *,
    may_derive: bool,
) -> ServerFacts:
    """Find the context length that `model` is served with, and the derived model for `desired`."""
    base = replace(route, model=model.name)
    is_derived = model.name != route.model
    if is_derived:
        # Keep a derived model, since the server's default may change when the server restarts.
        served_context_length = model.declared_context_length
    elif not model.served_context_length and context_length.needs_served_context(
        draft, route, desired, model
    ):
        served_context_length = servers.fetch_context_length(base)
    else:
        served_context_length = model.served_context_length
    if not may_derive:
        return ServerFacts(model, served_context_length)
    target_context_length = context_length.choose_derived_context_length(
        draft, route, desired, model, served_context_length
    )
    if not target_context_length:
        return ServerFacts(model, served_context_length)
    if not is_derived and (route.context or 0) >= target_context_length:
        served_context_length = servers.fetch_context_length(base)
    elif not is_derived:
        served_context_length = servers.fetch_context_length_if_cheap(base)
    values = sampling.choose_derived_sampling(draft, route.slot, desired, model)
    spec = servers.get_server(base).plan_derived_model(base, target_context_length, values)
    return ServerFacts(model, served_context_length, spec)


def _find_server(
    servers: ServerRegistry, draft: Draft, slot: Slot, request: Request
) -> Route | None:
    """Return a route to a server with the requested model, or None to keep the current server.

    The profile's configured servers are searched first, and then those on this machine.
    """
    if not (model := target.get_model_to_locate(draft, slot, request)):
        return None
    configured_routes = target.list_candidate_routes(draft, slot, request)
    for route in configured_routes:
        try:
            if not route.probe_skip_reason and servers.is_model_listed(replace(route, model=model)):
                return route
        except ProfmanError as failure:
            # Keep a configured server that is unreachable or requires the new API key.
            has_new_key = request.api_key or request.api_key_env
            if not route.is_hosted or (has_new_key and failure.code == FindingCode.KEY_REJECTED):
                return route
    managed = target.find_managed_route(draft, model)
    with suppress(ProfmanError):
        if managed and servers.is_model_listed(managed):
            return managed
    try:
        return servers.find_model_route(model)
    except ProfmanError:
        if all(route.is_hosted for route in configured_routes):
            raise
        return None  # The route keeps its server, and the probe reports the missing model.
