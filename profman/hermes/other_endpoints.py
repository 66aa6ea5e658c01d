"""Resolve the endpoints that are not slots, such as MCP servers and unknown sections."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from profman.formats import keypath
from profman.hermes import credentials, endpoints, network, providers, resolve
from profman.hermes.endpoint_walk import (
    INHERITING_PROVIDERS,
    MEDIA_SECTIONS,
    EndpointSection,
    walk_endpoints,
)
from profman.hermes.endpoints import Endpoint
from profman.hermes.layout import DOTENV
from profman.hermes.route import MAIN, Route, Slot
from profman.hermes.settings import Settings, SourcedValue

SectionKind = Literal["chat", "media", "entry", "service", "variable", "unknown"]
"""What a top-level section sends: chat requests, or requests to speech, image and search models.
An entry is used only once a slot selects it. A service is any other section that Hermes declares.
A variable is a URL in `.env`.
"""
_CHAT_SECTIONS = ("auxiliary", "cron", "dashboard", "gateway", "moa", "platforms")
_OPEN_SECTIONS = ("delegation", "fallback_model", "fallback_providers", "model", "plugins")


def resolve_endpoints(
    settings: Settings,
    routes: Mapping[str, Route] | None = None,
    sections: Iterable[EndpointSection] | None = None,
) -> dict[str, Route]:
    """Return the route of every slot, followed by a route for every other endpoint.

    `routes` are the slots' routes, and `sections` the result of `walk_endpoints`, if the caller
    has them already.
    """
    resolved = dict(resolve.resolve_routes(settings) if routes is None else routes)
    by_section = {route.slot.section: route for route in resolved.values()}
    if sections is None:
        sections = walk_endpoints(settings)
    for section in sections:
        if _is_part_of_slot(section, by_section.get(section.path)):
            continue
        name = keypath.format_key_path(section.path)
        if name in resolved or section.path in by_section or section.path[0] == DOTENV:
            name = (section.url or section.provider or section.model).source.key
        slot = Slot.create(name, "other", section.path)
        resolved[slot] = _build_route(settings, slot, section, resolved[MAIN])
    return resolved


def list_credential_routes(
    settings: Settings, sections: Iterable[EndpointSection] | None = None
) -> list[Route]:
    """Return the routes of `resolve_endpoints` that send a credential."""
    if sections is None:
        sections = walk_endpoints(settings)
    routes = resolve_endpoints(settings, sections=filter(_names_server, sections))
    return [route for route in routes.values() if route.credentials]


def classify_section(route: Route) -> SectionKind:
    """Return the kind of the top-level section that contains the endpoint of `route`."""
    name = route.slot.section[0]
    if name == DOTENV:
        return "variable"
    if name in ("providers", "custom_providers"):
        return "entry"
    if name in MEDIA_SECTIONS:
        return "media"
    if name in _OPEN_SECTIONS or not route.rules.keys.lookup_exact_key((name,)):
        return "unknown"
    if route.model and (name in _CHAT_SECTIONS or name in route.rules.platforms):
        return "chat"
    return "unknown" if name in ("auxiliary", "moa") else "service"


def is_default_endpoint(settings: Settings, route: Route) -> bool:
    """Return whether the keys that configure `route` all have Hermes's default values."""
    defaults = settings.rules.catalog.tables["defaults"]
    for name in ("base_url", "provider", "model"):
        path = route.get_source(name).path
        if path[: len(route.slot.section)] != route.slot.section:
            continue
        # The table holds a list as one value.
        length = next((index for index, part in enumerate(path) if type(part) is int), len(path))
        key = ".".join(map(str, path[:length]))
        if defaults.get(key) != keypath.get_value(settings.config, path[:length]):
            return False
    return True


def is_checkable_endpoint(settings: Settings, route: Route) -> bool:
    """Return whether an endpoint that is not a slot names a model on a chat server."""
    kind = classify_section(route)
    names_server = route.get_source("provider") or route.get_source("base_url")
    if not route.model or not (kind == "chat" or (kind == "unknown" and names_server)):
        return False
    return not (
        route.resolution_errors or route.probe_skip_reason or is_default_endpoint(settings, route)
    )


def _is_part_of_slot(section: EndpointSection, route: Route | None) -> bool:
    if route is None:
        return False
    if not section.url:
        return (section.provider or section.model).source.path[-1] in ("provider", "model")
    if route.slot == MAIN and section.url.source.path[-1] in ("base_url", "api_base"):
        return True  # another check reports the URL if it is unused
    return section.url.source == route.get_source("base_url")


def _build_route(settings: Settings, slot: Slot, section: EndpointSection, main: Route) -> Route:
    endpoint = _resolve_server(settings, section)
    values = {"model": section.model, "provider": section.provider, "base_url": section.url}
    sources = {name: value.source for name, value in values.items() if value}
    if endpoint is None:
        return replace(
            main, slot=slot, model=section.model.text, body={}, sources=sources, credentials=()
        )
    url = endpoint.url.text.rstrip("/")
    headers = {field.name: field.value for field in section.credentials if field.is_header}
    route_credentials = credentials.list_sent_credentials(
        settings, endpoint.url, endpoint.key, headers, {}, {}
    )
    for field in section.credentials:
        if not field.is_header:
            route_credentials += credentials.list_sent_credentials(
                settings, endpoint.url, field.value, {}, {}, {}
            )
    return Route(
        rules=settings.rules,
        profile=settings.name,
        slot=slot,
        standalone=settings.standalone,
        model=section.model.text,
        provider=endpoint.provider,
        base_url=url,
        check_url=settings.get_check_url(url),
        api_key=endpoint.key.text,
        api_mode=providers.infer_api_mode(url) or "chat_completions",
        headers={name: header.text for name, header in headers.items()},
        tls_verify=network.get_tls_verify(settings, url),
        proxy=network.get_proxy(settings, url).text,
        timeout=main.timeout,
        probe_timeout=main.probe_timeout,
        sources=sources,
        credentials=tuple(dict.fromkeys(route_credentials)),
        resolution_errors=(endpoint.resolution_error,) if endpoint.resolution_error else (),
        llamacpp_status=endpoint.llamacpp_status,
    )


def _names_server(section: EndpointSection) -> bool:
    return bool(section.url) or section.provider.text.lower() not in INHERITING_PROVIDERS


def _resolve_server(settings: Settings, section: EndpointSection) -> Endpoint | None:
    """Return the server that `section` names, or None if it names none."""
    requested = section.provider.text.lower()
    keys = (field.value for field in section.credentials if not field.is_header)
    key = next(keys, SourcedValue())
    is_built_in = settings.rules.providers.get_canonical_name(requested) in settings.rules.providers
    if section.url and not is_built_in:
        return Endpoint(providers.CUSTOM, section.url, key)
    if requested in INHERITING_PROVIDERS:
        return None
    provider_endpoint = endpoints.resolve_provider_endpoint(settings, requested)
    return provider_endpoint._replace(
        url=section.url or provider_endpoint.url, key=key or provider_endpoint.key
    )
