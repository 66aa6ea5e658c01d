"""Select the model, server and API key that a slot is routed to."""

from dataclasses import dataclass, field, replace

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import envfile, urls
from profman.formats.text import format_suggestion
from profman.hermes import endpoints, providers, resolve
from profman.hermes.providers import CUSTOM
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.planning.draft import Draft
from profman.request import Request

_DEFAULT_URLS = {
    "ollama": "http://localhost:11434/v1",
    "lmstudio": "http://127.0.0.1:1234/v1",
    "vllm": "http://localhost:8000/v1",
    **dict.fromkeys(("llamacpp", "llama.cpp", "llama-cpp"), "http://localhost:9931/v1"),
}


@dataclass(frozen=True)
class RouteTarget:
    """The model, server and API key to write to a slot."""

    model: str
    provider: str = CUSTOM
    url: str = ""
    key: str = field(default="", repr=False)
    key_variable: str = ""
    mode: str = ""
    is_key_supplied: bool = False
    """Whether the user typed or exported `key`. The scope of a stored key is not extended."""


def select_target(
    draft: Draft, slot: Slot, request: Request, model_route: Route | None
) -> RouteTarget:
    """Return the target for `slot`.

    The server is the first available of: the one in `request`, that of `model_route` (where the
    model was found), a self-hosted server of the profile, and the default URL.
    """
    target = _build_partial_target(draft, slot, request)
    if requested_target := _resolve_requested_server(draft, slot, request, target):
        return _convert_proxy_target(draft, requested_target)
    local_routes = (
        route for route in list_candidate_routes(draft, slot, request) if not route.is_hosted
    )
    if server_route := model_route or next(local_routes, None):
        return _convert_proxy_target(draft, _copy_server(target, server_route))
    url = (
        _DEFAULT_URLS.get(request.provider.lower())
        or urls.list_default_server_urls(draft.base.environ)[0]
    )
    message = f"No server was queried, so {url} is assumed."
    draft.add_note(FindingCode.NOT_CHECKED, message, "Specify another server with --base-url.")
    return replace(target, url=url)


def get_model_to_locate(draft: Draft, slot: Slot, request: Request) -> str:
    """Return the model to search the servers for, or "" if `request` needs no search."""
    if not request.has_route_options or request.source_profile:
        return ""
    target = _build_partial_target(draft, slot, request)
    return "" if _resolve_requested_server(draft, slot, request, target) else target.model


def list_candidate_routes(draft: Draft, slot: Slot, request: Request) -> list[Route]:
    """Return the profile's routes whose servers may have a new model for `slot`.

    The routes keep their current API keys; the key in `request` is not applied.
    """
    routes = [_get_current_route(draft, slot)]
    if slot != MAIN:
        routes.append(draft.get_route(MAIN))
    if slot.is_fallback_of(DELEGATE):
        routes.append(_get_current_route(draft, DELEGATE))
    return [
        replace(route, check_url=urls.normalize_base_url(request.check_url))
        if request.check_url
        else route
        for route in routes
        if _has_server(route) and not (request.provider and route.is_hosted)
    ]


def _has_server(route: Route) -> bool:
    return not route.resolution_errors and bool(route.base_url)


def _get_current_route(draft: Draft, slot: Slot) -> Route:
    """Return the route of `slot`, or the main route if `slot` is not configured."""
    return resolve.resolve_slot_route(draft.settings, slot) or draft.get_route(MAIN)


def _build_partial_target(draft: Draft, slot: Slot, request: Request) -> RouteTarget:
    """Return a target with only the model and the API key. Raises `usage` if there is no model."""
    if not (model := request.model or draft.get_base_model(_get_current_route(draft, slot).model)):
        fix = Fix(t"Add --model MODEL; `{build_fix(Operation.MODELS)}` lists the models.")
        raise create_error(FindingCode.USAGE, "This profile has no model yet.", fix)
    key = _resolve_api_key(draft, request)
    exported_key = draft.base.environ.get(request.api_key_env, "").strip()
    is_key_supplied = key in (request.api_key, exported_key)
    return RouteTarget(
        model, key=key, key_variable=request.api_key_env, is_key_supplied=is_key_supplied
    )


def _resolve_requested_server(
    draft: Draft, slot: Slot, request: Request, target: RouteTarget
) -> RouteTarget | None:
    """Return `target` with the server that `request` names or implies, or None if there is none.

    Raises `provider-unknown` for an unknown provider.
    """
    current = _get_current_route(draft, slot)
    known_providers = draft.rules.providers
    requested = request.provider.lower()
    url = request.base_url
    if url and "${" not in url:
        url = urls.normalize_base_url(url)
    name = known_providers.get_canonical_name(requested)
    if requested and draft.settings.find_entry_by_name(requested) and not url:
        entry = endpoints.resolve_provider_endpoint(draft.settings, requested)
        if not target.key and entry.key.text != providers.NO_KEY:
            target = replace(target, key=entry.key.text, is_key_supplied=False)
        return replace(target, url=str(entry.url.raw_value).rstrip("/"), mode=entry.mode)
    if (
        requested in providers.MANAGED_NAMES
        and not (url or target.key)
        and not draft.rules.is_legacy
    ):
        return replace(target, provider=providers.MANAGED)
    if name in known_providers and name != "lmstudio":
        return replace(target, provider=name, url=url)
    if name not in ("", CUSTOM, "lmstudio"):
        hint = format_suggestion(
            "openai-api" if name == "openai" else name, [*known_providers, *known_providers.aliases]
        )
        fix = "For your own server, use --base-url."
        raise create_error(
            FindingCode.PROVIDER_UNKNOWN, f"Hermes has no provider {requested}.{hint}", fix
        )
    if url or (name == "lmstudio" and current.provider != name):
        return replace(target, url=url or known_providers[name].url)
    is_same_model = target.model == draft.get_base_model(current.model)
    keeps_server = is_same_model and not requested and _has_server(current)
    return _copy_server(target, current) if keeps_server else None


def find_managed_route(draft: Draft, model: str) -> Route | None:
    """Return a route to `model` on Hermes's managed llama.cpp server, if that is running."""
    managed = draft.settings.llamacpp.read_managed_server()
    if not managed or not managed.is_running or draft.rules.is_legacy:
        return None
    return resolve.resolve_llamacpp_route(draft.settings, model)


def _copy_server(target: RouteTarget, route: Route) -> RouteTarget:
    """Return `target` with the server of `route`."""
    if route.is_discovered and not target.key:
        return replace(target, provider=providers.MANAGED)
    if route.is_hosted and route.built_in_provider:
        return replace(target, provider=route.provider, url=route.base_url)
    return replace(target, url=route.url_reference.rstrip("/"))


def _convert_proxy_target(draft: Draft, target: RouteTarget) -> RouteTarget:
    """Return `target` as a custom route if its API key is for a proxy of its provider.

    A provider's variable must contain only that provider's key.
    """
    url = draft.settings.expand_variables(target.url)
    if target.provider == CUSTOM or not target.key or not url:
        return target
    provider_url = draft.rules.providers[target.provider].url
    if not provider_url or draft.rules.providers.is_same_vendor(provider_url, url):
        return target
    uses_anthropic_api = providers.infer_api_mode(provider_url) == "anthropic_messages"
    return replace(target, provider=CUSTOM, mode="anthropic_messages" if uses_anthropic_api else "")


def _resolve_api_key(draft: Draft, request: Request) -> str:
    """Return the API key in `request`, or the value of the variable `request.api_key_env`.

    Raises `value-invalid` for an invalid variable name, and `variable-unset` for an unset variable.
    """
    variable = request.api_key_env
    if request.api_key or not variable:
        return request.api_key
    if not envfile.VARIABLE_NAME.fullmatch(variable):
        message = "--api-key-env takes the name of a variable, not the API key."
        raise create_error(FindingCode.VALUE_INVALID, message, "Use --ask-key to type the key.")
    settings = draft.settings
    if request.prefers_stored_key and draft.dotenv.get(variable):
        return draft.dotenv[variable]
    key = settings.environ.get(variable, "").strip() or settings.get_variable(variable).text
    if not key:
        # `variable` may be an API key passed by mistake, so print it only if it is uppercase.
        name = variable if variable.isupper() else "The variable for the API key"
        raise create_error(
            FindingCode.VARIABLE_UNSET, f"{name} is not set.", "Export the variable, and try again."
        )
    return key
