"""Build a `Route` from a slot's endpoint, model and request fields."""

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import (
    credentials,
    delegation,
    endpoints,
    network,
    providers,
)
from profman.hermes.endpoints import Endpoint
from profman.hermes.fields import Fields
from profman.hermes.limits import get_context_length, get_max_turns
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.hermes.settings import DEFAULT_SOURCE, Settings, Source, SourcedValue
from profman.hermes.timeouts import get_terminal_timeout, get_timeouts


def build_route(
    settings: Settings,
    slot: Slot,
    endpoint: Endpoint,
    model: SourcedValue,
    body: Fields,
    one_shot_body: Fields,
) -> Route:
    url = endpoint.url.text.rstrip("/")
    timeouts = get_timeouts(settings, slot, endpoint, model.text)
    timeout = min(timeouts.values(), key=lambda candidate: candidate.value)
    probe_timeout = get_terminal_timeout(settings) if timeout.source == DEFAULT_SOURCE else timeout
    context_length = get_context_length(settings, slot, endpoint, model.text)
    max_turns = get_max_turns(settings, slot)
    headers = _get_headers(settings, slot, url)
    inherited_scopes = _get_inherited_scopes(settings, slot, endpoint, body)
    values = {
        "model": model,
        "base_url": endpoint.url,
        "api_key": endpoint.key,
        "context": context_length,
        "timeout": timeout,
        "max_turns": max_turns,
        **body,
    }
    return Route(
        rules=settings.rules,
        profile=settings.name,
        slot=slot,
        standalone=settings.standalone,
        model=model.text,
        provider=endpoint.provider,
        base_url=url,
        check_url=settings.get_check_url(url),
        api_key=endpoint.key.text,
        api_mode=_resolve_api_mode(settings, endpoint.mode, url),
        headers={name: header.text for name, header in headers.items()},
        tls_verify=network.get_tls_verify(settings, url),
        proxy=network.get_proxy(settings, url).text,
        body={name: keypath.copy_data(field.value) for name, field in body.items()},
        one_shot_body={
            name: keypath.copy_data(field.value) for name, field in one_shot_body.items()
        },
        has_key_command=bool(endpoint.key_command),
        context=context_length.value,
        timeout=timeout.value,
        timeouts_by_path={path: value.value for path, value in timeouts.items()},
        probe_timeout=probe_timeout.value,
        max_turns=max_turns.value,
        sources={name: value.source for name, value in values.items() if value.source},
        url_reference=str(endpoint.url.raw_value or url),
        key_reference=str(endpoint.key.raw_value or ""),
        credentials=credentials.list_sent_credentials(
            settings, endpoint.url, endpoint.key, headers, body, inherited_scopes
        ),
        resolution_errors=(endpoint.resolution_error,) if endpoint.resolution_error else (),
        llamacpp_status=endpoint.llamacpp_status,
        secret_source=_find_secret_source(settings, endpoint, headers),
        is_inactive=delegation.is_slot_inactive(settings, slot),
    )


def _get_headers(settings: Settings, slot: Slot, url: str) -> Fields:
    """Return the headers under `model`, which every slot sends, and those of the entry at `url`."""
    sections: list[KeyPath] = [("model", "default_headers"), ("model", "extra_headers")]
    if slot.section[0] != "auxiliary":
        entries = settings.list_entries_by_url(url)
        if entries:
            sections.append((*entries[0].path, "extra_headers"))
    headers = {}
    for section in sections:
        for name in settings.get_value(*section).mapping:
            if header := settings.get_value(*section, name):
                headers[str(name)] = header
    return headers


def _get_inherited_scopes(
    settings: Settings, slot: Slot, endpoint: Endpoint, body: Fields
) -> dict[Source, str]:
    """Map the source of each value that `slot` inherits to the URL that it was configured for."""
    if slot == MAIN:
        return {}
    inherited = list(_get_headers(settings, slot, "").values())
    if slot.role == "fallback" and settings.rules.is_legacy:
        inherited += body.values()
    main_endpoint = endpoints.resolve_main_endpoint(settings)
    scopes = {value.source: main_endpoint.url.text for value in inherited}
    if slot.is_fallback_of(DELEGATE):
        delegate = endpoints.resolve_delegate_endpoint(settings, main_endpoint)
        overrides = [value for value in body.values() if value.source.path[:1] == DELEGATE.section]
        scopes |= {value.source: delegate.url.text for value in overrides}
    if endpoint.key_scope_url is not None:
        scopes[endpoint.key.source] = endpoint.key_scope_url
    return scopes


def _resolve_api_mode(settings: Settings, configured_mode: str, url: str) -> str:
    """Return `configured_mode` if it is valid, or else the mode that Hermes infers from `url`."""
    mode = configured_mode
    if not settings.rules.is_legacy:
        mode = providers.API_MODE_ALIASES.get(mode, mode)
    if mode in providers.API_MODES:
        return mode
    return providers.infer_api_mode(url) or "chat_completions"


def _find_secret_source(settings: Settings, endpoint: Endpoint, headers: Fields) -> str:
    """Return the section of `secrets` that may supply a variable which `endpoint` lacks."""
    if not settings.get_secret_sources():
        return ""
    texts = [endpoint.url.text, endpoint.key.text, *(header.text for header in headers.values())]
    missing = [name for text in texts for name in VARIABLE_REFERENCE.findall(text)]
    if endpoint.key.text in ("", providers.NO_KEY):
        built_in = settings.rules.providers.get(endpoint.provider)
        section = endpoint.entry.path if endpoint.entry else ("model",)
        if built_in:
            missing += built_in.key_variables
        if key_variable := settings.get_first_value(section, "key_env", "api_key_env").text:
            missing.append(key_variable)
    return next(filter(None, map(settings.find_secret_source, missing)), "")
