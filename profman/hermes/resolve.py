"""Resolve a profile's settings to routes, from which `show`, the checks and `ask` build requests."""

from collections.abc import Callable
from functools import partial

from profman.hermes import endpoints, fields, providers, slots
from profman.hermes.fields import Fields
from profman.hermes.model_names import get_entry_model, get_main_model, get_task_model
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.hermes.route_builder import build_route
from profman.hermes.settings import Settings, SourcedValue


def resolve_routes(settings: Settings) -> dict[str, Route]:
    """Return the route of every slot that names a model, by slot. The main route is first."""
    resolved: dict[str, Route] = {}
    for slot in slots.list_slots(settings):
        if route := resolve_slot_route(settings, slot):
            resolved[route.slot] = route
    return resolved


def resolve_slot_route(settings: Settings, slot: Slot) -> Route | None:
    """Return the route of `slot`, or None if the slot is not configured."""
    if slot == MAIN:
        return resolve_main_route(settings)
    if slot == DELEGATE:
        return resolve_delegate_route(settings)
    if slot.role == "alternative":
        if not settings.get_value(*slot.section, "model"):
            return None
        if slot.section[0] == "auxiliary":
            return resolve_task_route(settings, slot)
        return _resolve_fallback_route(settings, slot)
    if slot.role == "fallback":
        if not slots.is_complete_fallback(settings, slot.section):
            return None
        return _resolve_fallback_route(settings, slot)
    is_configured = get_task_model(settings, slot) or settings.get_value(*slot.section, "base_url")
    return resolve_task_route(settings, slot) if is_configured else None


def _resolve_fallback_route(settings: Settings, slot: Slot) -> Route:
    parent = endpoints.resolve_main_endpoint(settings)
    owner = parent
    if slot.is_fallback_of(DELEGATE):
        owner = endpoints.resolve_delegate_endpoint(settings, parent)
    endpoint = endpoints.resolve_secondary_endpoint(settings, slot.section, owner)
    model = settings.get_value(*slot.section, "model")
    parent_model = get_main_model(settings, parent)
    build_fields = partial(
        fields.build_fallback_fields,
        settings,
        slot,
        endpoint,
        model.text,
        (parent, parent_model.text),
    )
    return build_route(settings, slot, endpoint, model, *_build_bodies(settings, build_fields))


def resolve_task_route(settings: Settings, slot: Slot) -> Route:
    """Return the route of the auxiliary task `slot`. Its model defaults to the main model."""
    parent = endpoints.resolve_main_endpoint(settings)
    endpoint = endpoints.resolve_secondary_endpoint(settings, slot.section, parent)
    model = get_task_model(settings, slot) or get_main_model(settings, parent)
    body = fields.get_extra_body_fields(settings, slot.section)
    return build_route(settings, slot, endpoint, model, body, body)


def resolve_main_route(settings: Settings) -> Route:
    endpoint = endpoints.resolve_main_endpoint(settings)
    model = get_main_model(settings, endpoint)
    build_fields = partial(fields.build_main_fields, settings, endpoint, model.text)
    return build_route(settings, MAIN, endpoint, model, *_build_bodies(settings, build_fields))


def resolve_llamacpp_route(settings: Settings, model: str = "") -> Route:
    """Return the route that `provider: llamacpp` would have, without any request fields."""
    endpoint = endpoints.resolve_provider_endpoint(settings, providers.MANAGED)
    return build_route(settings, MAIN, endpoint, SourcedValue(model), {}, {})


def resolve_delegate_route(settings: Settings) -> Route | None:
    """Return the delegate's route, or None if `delegation` sets no model, provider or URL."""
    section = ("delegation",)
    if not settings.get_first_value(section, "model", "provider", "base_url"):
        return None
    parent = endpoints.resolve_main_endpoint(settings)
    parent_model = get_main_model(settings, parent)
    endpoint = endpoints.resolve_delegate_endpoint(settings, parent)
    model = (
        settings.get_value(*section, "model") or get_entry_model(settings, endpoint) or parent_model
    )
    build_fields = partial(
        fields.build_delegate_fields, settings, endpoint, model.text, (parent, parent_model.text)
    )
    return build_route(settings, DELEGATE, endpoint, model, *_build_bodies(settings, build_fields))


def _build_bodies(settings: Settings, build_fields: Callable[..., Fields]) -> tuple[Fields, Fields]:
    """Return the request fields of a chat and of `hermes -z`, which differ only in Hermes 0.19."""
    body = build_fields()
    return body, build_fields(one_shot=True) if settings.rules.is_legacy else body
