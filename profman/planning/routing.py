"""Write a target to a slot, replacing every key of the slot's previous route."""

from dataclasses import replace

from profman.finding_codes import FindingCode
from profman.findings import KeyPath
from profman.formats import envfile, urls
from profman.hermes import endpoints, llamacpp, ollama_launch, resolve, secrets
from profman.hermes.providers import CUSTOM, MANAGED, NO_KEY
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route, Slot
from profman.hermes.settings import MODEL_FIELD_PATHS, Settings
from profman.planning import api_keys, entries, fallback_entries, managed_keys
from profman.planning.draft import Draft
from profman.planning.model_settings import copy_model_settings
from profman.planning.target import RouteTarget

CONTEXT_LENGTH_KEYS: tuple[KeyPath, ...] = (
    *MODEL_FIELD_PATHS["context_length"],
    ("model", "ollama_num_ctx"),
)
SECTION_KEYS = ("model", "provider", "base_url", "api_key", "api_mode", "key_env", "api_key_env")
"""The keys that define the route of any slot except the main slot."""
DELEGATE_KEYS = tuple(
    ("delegation", key) for key in ("model", "provider", "base_url", "api_key", "api_mode")
)
_HEADER_KEYS: tuple[KeyPath, ...] = (("model", "default_headers"), ("model", "extra_headers"))
_SERVER_KEYS: tuple[KeyPath, ...] = (
    *MODEL_FIELD_PATHS["provider"],
    *MODEL_FIELD_PATHS["base_url"],
    *MODEL_FIELD_PATHS["api_key"],
    ("model", "api_mode"),
    ("model", "key_env"),
    ("model", "lmstudio_load_mode"),
    *_HEADER_KEYS,
)
_RENAMED_CUSTOM_ENTRY = "earlier-custom"


def matches_target(draft: Draft, route: Route, target: RouteTarget) -> bool:
    """Return whether `route` already uses the server and the API key of `target`."""
    if target.provider == MANAGED:
        return route.is_discovered and not route.resolution_errors
    has_other_key = target.key and target.key != route.api_key
    if (
        route.is_discovered
        or route.resolution_errors
        or has_other_key
        or route.is_api_key_misdirected
    ):
        return False
    url = draft.settings.expand_variables(target.url)
    if route.provider != target.provider:
        return False
    if target.provider != CUSTOM and not url:
        url = draft.rules.providers[target.provider].url
    return bool(route.base_url == url)


def set_model(draft: Draft, slot: Slot, model: str, *, keeps_settings: bool = False) -> None:
    """Set the model name of `slot` to `model`, under the key alias that the config uses.

    Per-model settings are copied to a derived model, and with `keeps_settings` to any model.
    """
    old_route = draft.get_route(slot)
    if old_route.model == model:
        return
    model_path = draft.settings.get_model_field("default").source.path or ("model", "default")
    draft.set_value(model_path if slot == MAIN else (*slot.section, "model"), model)
    if slot in MANAGED_ENTRIES:
        entries.migrate_entry(draft, old_route, keeps_settings=keeps_settings)
    elif keeps_settings or draft.get_base_model(model) == draft.get_base_model(old_route.model):
        fallback_entries.move_entry(draft, old_route)
        copy_model_settings(draft, old_route, model)
    if slot == MAIN and (stale := ollama_launch.find_stale_model_key(draft.settings)):
        draft.set_value(stale, model)


def set_main_route(draft: Draft, target: RouteTarget) -> bool:
    """Route the main slot to `target`, and return whether the route changed."""
    old_route = draft.get_route(MAIN)
    is_same_endpoint = matches_target(draft, old_route, target)
    if is_same_endpoint and draft.get_base_model(old_route.model) == draft.get_base_model(
        target.model
    ):
        return False
    for path in CONTEXT_LENGTH_KEYS:
        draft.remove_keys(path)
        managed_keys.untrack_key(draft, path)
    if is_same_endpoint:
        if target.provider == CUSTOM and not endpoints.resolve_main_endpoint(draft.settings).entry:
            draft.set_value(("model", "provider"), CUSTOM)
        set_model(draft, MAIN, target.model)
        return True
    _pin_delegate_server(draft, old_route)
    _write_main_section(draft, old_route, target)
    _enable_managed_server(draft, MAIN)
    entries.migrate_entry(draft, old_route)
    _verify_route(draft, MAIN, target)
    return True


def _write_main_section(draft: Draft, old_route: Route, target: RouteTarget) -> None:
    """Replace the model, server and API key of `old_route` with those of `target`."""
    is_same_server = urls.is_same_server(
        old_route.base_url, draft.settings.expand_variables(target.url)
    )
    if not is_same_server or target.provider != old_route.provider:
        _rename_provider_key(draft, old_route)
    draft.set_value(("model", "default"), target.model)
    kept_paths = _HEADER_KEYS if is_same_server else ()
    draft.remove_keys(*MODEL_FIELD_PATHS["default"][1:])
    draft.remove_keys(*(path for path in _SERVER_KEYS if path not in kept_paths))
    draft.set_value(("model", "provider"), target.provider)
    if target.url and (
        target.provider == CUSTOM or target.url != draft.rules.providers[target.provider].url
    ):
        draft.set_value(("model", "base_url"), target.url)
    if target.mode:
        draft.set_value(("model", "api_mode"), target.mode)
    if target.provider == CUSTOM:
        _remove_url_overrides(draft)
        server_route = old_route if is_same_server else None
        if reference := _prepare_key_reference(draft, target, ("model", "api_key"), server_route):
            draft.set_value(("model", "api_key"), reference)
    else:
        _store_provider_key(draft, target)


def set_section_route(
    draft: Draft, slot: Slot, target: RouteTarget, known_routes: list[Route]
) -> None:
    """Route `slot`, which is not the main slot, to `target`.

    If `target` has no API key, that of a route in `known_routes` on the same server is reused.
    """
    section = slot.section
    draft.set_value((*section, "model"), target.model)
    draft.remove_keys(*((*section, key) for key in SECTION_KEYS if key != "model"))
    if target.provider != CUSTOM and _can_use_provider_name(draft, slot, target):
        draft.set_value((*section, "provider"), target.provider)
        _store_provider_key(draft, target)
        _enable_managed_server(draft, slot)
    else:
        url = target.url or draft.rules.providers[target.provider].url
        expanded_url = draft.settings.expand_variables(url)
        server_routes = (
            route
            for route in known_routes
            if not route.is_api_key_misdirected
            and urls.is_same_server(route.base_url, expanded_url)
        )
        key = _prepare_key_reference(
            draft, target, (*section, "api_key"), next(server_routes, None)
        )
        if slot != DELEGATE:  # a delegate needs only base_url
            draft.set_value((*section, "provider"), CUSTOM)
        draft.set_value((*section, "base_url"), url)
        draft.set_value((*section, "api_key"), key or NO_KEY)
        if target.mode not in ("", "chat_completions"):
            draft.set_value((*section, "api_mode"), target.mode)
    _verify_route(draft, slot, target)


def _enable_managed_server(draft: Draft, slot: Slot) -> None:
    """Enable the managed llama.cpp server if `slot` uses it, so that it starts after a reboot."""
    if draft.get_route(slot).llamacpp_status == "managed":
        draft.set_value(llamacpp.ENABLED, True)


def _can_use_provider_name(draft: Draft, slot: Slot, target: RouteTarget) -> bool:
    """Return whether `slot` can select `target` by provider name without changing other slots."""
    if target.provider == MANAGED:
        return True
    provider = draft.rules.providers[target.provider]
    if target.url not in ("", provider.url):
        return False
    if not target.key or not provider.key_variables:
        return True
    if draft.dotenv_readers:
        return draft.dotenv.get(provider.key_variables[0]) == target.key
    variable = provider.key_variables[0]
    settings_with_key = replace(draft.settings, dotenv={**draft.dotenv, variable: target.key})
    before = _list_other_endpoints(draft.settings, slot)
    after = _list_other_endpoints(settings_with_key, slot)
    return before == after and draft.dotenv.get(variable, target.key) == target.key


def _list_other_endpoints(settings: Settings, slot: Slot) -> list[tuple[str, ...]]:
    return [
        route.endpoint_identity
        for name, route in resolve.resolve_routes(settings).items()
        if name != slot
    ]


def _redirects_provider_key(route: Route) -> bool:
    """Return whether `model.base_url` sends a provider's API key to a different server."""
    return (
        route.built_in_provider is not None
        and route.has_key
        and route.get_source("base_url").path == ("model", "base_url")
        and not route.rules.providers.is_same_vendor(route.built_in_provider.url, route.base_url)
        and not urls.is_same_server(route.base_url, route.built_in_provider.url)
    )


def _rename_provider_key(draft: Draft, old_route: Route) -> None:
    """Move the API key of `old_route` out of the provider's variable if it is for another server.

    Otherwise Hermes would send it to the provider once `model.base_url` is removed.
    """
    variable = envfile.get_referenced_variable(old_route.key_reference)
    if _redirects_provider_key(old_route) and variable in draft.dotenv and not draft.dotenv_readers:
        draft.set_variable(variable, None)
        api_keys.store_secret(draft, f"EARLIER_{variable}", old_route.api_key)


def _prepare_key_reference(
    draft: Draft, target: RouteTarget, path: KeyPath, server_route: Route | None
) -> str:
    """Return the API key reference to write at `path`, storing the key in `.env` if necessary.

    The key is that of `target`, or else that of `server_route`. Return "" if there is none.
    """
    if target.key:
        return api_keys.store_secret(draft, _choose_key_variable(draft, target, path), target.key)
    if server_route is None or not server_route.has_key or server_route.is_api_key_misdirected:
        return ""
    is_inline = secrets.is_plaintext(server_route.key_reference) or server_route.is_discovered
    if is_inline or _redirects_provider_key(server_route):
        return api_keys.store_secret(draft, secrets.build_variable_name(path), server_route.api_key)
    return server_route.key_reference


def _choose_key_variable(draft: Draft, target: RouteTarget, path: KeyPath) -> str:
    # Hermes would also send a key that is stored in a provider's variable to that provider.
    is_reserved = any(
        target.key_variable in provider.key_variables for provider in draft.rules.providers.values()
    )
    if target.key_variable and not is_reserved:
        return target.key_variable
    return secrets.build_variable_name(path)


def _store_provider_key(draft: Draft, target: RouteTarget) -> None:
    if not target.key:
        return
    variables = draft.rules.providers[target.provider].key_variables
    if variables:
        api_keys.replace_variable(draft, variables[0], target.key)
    else:
        message = f"{target.provider} authenticates through Hermes, so the API key was not stored."
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)


def _remove_url_overrides(draft: Draft) -> None:
    """Remove or rename the settings whose URL takes precedence over `model.base_url`."""
    draft.set_variable("CUSTOM_BASE_URL", None)
    entry = draft.settings.find_entry_by_name(CUSTOM)
    if not entry:
        return
    if entry.path[:2] != ("providers", CUSTOM):
        draft.set_value((*entry.path, "name"), _RENAMED_CUSTOM_ENTRY)
        return
    # The entry moves to another name, except for the timeouts, which apply to `custom` itself.
    section = draft.get_value(*entry.path)
    moved_keys = [key for key in section if key != "models" and "timeout" not in key]
    renamed_section = {key: section.pop(key) for key in moved_keys}
    renamed_section.pop("name", None)
    if not section:
        draft.remove_keys(entry.path)
    draft.set_value(("providers", _RENAMED_CUSTOM_ENTRY), renamed_section)


def _pin_delegate_server(draft: Draft, old_route: Route) -> None:
    """Write the server of `old_route` to `delegation` if the delegate inherited it.

    A new main route then does not move the delegate.
    """
    inherits_url = draft.get_value("delegation", "model") and not draft.get_value(
        "delegation", "base_url"
    )
    configured_provider = str(draft.get_value("delegation", "provider") or "").lower()
    has_other_provider = draft.rules.providers.get_canonical_name(configured_provider) not in (
        "",
        CUSTOM,
    )
    if (
        not inherits_url
        or has_other_provider
        or not old_route.base_url
        or old_route.resolution_errors
    ):
        return
    child = draft.get_route(DELEGATE)
    if child.is_discovered:
        draft.set_value(
            ("delegation", "provider"), draft.get_value("delegation", "provider") or MANAGED
        )
    elif child.base_url == old_route.base_url:
        provider = old_route.provider if old_route.provider in draft.rules.providers else CUSTOM
        target = RouteTarget(
            child.model, provider, old_route.url_reference, mode=old_route.api_mode
        )
        set_section_route(draft, DELEGATE, target, [old_route])


def _verify_route(draft: Draft, slot: Slot, target: RouteTarget) -> None:
    """Authorize a user-supplied API key, and check that `slot` now resolves to `target`.

    Adds an error if the key is for another server, or another setting overrides the key or the URL.
    """
    if target.key and target.is_key_supplied:
        draft.credential_scopes.authorize_key(target.key, draft.get_route(slot).base_url)
    route = draft.get_route(slot)
    for credential in route.misdirected_credentials:
        if target.key_variable and credential.value == target.key:
            _report_stored_key(draft, route, target.key_variable, credential.allowed_servers)
    is_url_overridden = target.url and route.base_url != draft.settings.expand_variables(
        target.url
    ).rstrip("/")
    if is_url_overridden or (target.key and route.api_key and route.api_key != target.key):
        label = "URL" if is_url_overridden else "API key"
        source = route.sources.get("base_url" if is_url_overridden else "api_key")
        message = f"{source} overrides the specified {label}."
        draft.add_error(
            slot,
            FindingCode.SETTING_OVERRIDDEN,
            message,
            "Remove or change the overriding setting first.",
        )


def _report_stored_key(draft: Draft, route: Route, variable: str, hosts: tuple[str, ...]) -> None:
    host = urls.format_origin(route.base_url)
    message = f"The stored {variable} is authorized for {' and '.join(hosts)}, not for {host}."
    fix = f"Export {variable} with the API key for {host}, and try again."
    draft.add_error(route.slot, FindingCode.KEY_LEAK, message, fix)


def set_check_url(draft: Draft, slot: Slot, check_url: str) -> None:
    """Record `check_url` as the URL at which profman reaches the server of `slot`."""
    if check_url and (url := draft.get_route(slot).base_url):
        draft.state.check_urls[url] = urls.normalize_base_url(check_url)
        if draft.state.check_urls[url] == url:
            del draft.state.check_urls[url]
