"""Resolve the server and the API key that Hermes selects for each kind of slot."""

from dataclasses import replace
from typing import NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, Repair, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.formats.text import format_suggestion
from profman.hermes import llamacpp, providers
from profman.hermes.delegation import MODEL_MAP_OPTIONS
from profman.hermes.providers import CUSTOM
from profman.hermes.settings import URL_FIELDS, ProviderEntry, Settings, Source, SourcedValue

_PLACEHOLDER = Source(location="placeholder")
_NO_KEY = SourcedValue(providers.NO_KEY, _PLACEHOLDER, providers.NO_KEY)
_LM_STUDIO_NO_KEY = SourcedValue(
    providers.LM_STUDIO_NO_KEY, _PLACEHOLDER, providers.LM_STUDIO_NO_KEY
)
_KEY_VARIABLE_FIELDS = ("key_env", "api_key_env", "keyEnv", "apiKeyEnv")


class Endpoint(NamedTuple):
    """The provider, URL, API key and API mode that a slot resolves to."""

    provider: str = ""
    url: SourcedValue = SourcedValue()
    key: SourcedValue = SourcedValue()
    mode: str = ""
    entry: ProviderEntry | None = None
    """The entry that was selected by name."""
    key_scope_url: str | None = None
    """The URL that `key` was configured for, if Hermes inherits it from another slot."""
    resolution_error: Finding | None = None
    key_command: Source = Source()
    """The source of the command whose output is the API key."""
    llamacpp_status: llamacpp.Status | None = None
    """For `provider: llamacpp`, how the server was located."""


def resolve_main_endpoint(settings: Settings) -> Endpoint:
    provider = settings.get_model_field("provider") or settings.get_variable(
        "HERMES_INFERENCE_PROVIDER"
    )
    return resolve_provider_endpoint(settings, provider.text.lower() or "auto")


def resolve_provider_endpoint(settings: Settings, requested: str) -> Endpoint:
    """Return the endpoint for `requested`: the name of an entry, a provider or an alias.

    If the name cannot be resolved, the result's `resolution_error` is set.
    """
    if entry := settings.find_entry_by_name(requested):
        return _resolve_entry_endpoint(settings, entry)
    name = settings.rules.providers.get_canonical_name(requested)
    if name == "auto":
        return _resolve_auto_endpoint(settings)
    if requested in providers.MANAGED_NAMES and _is_llamacpp_discovered(settings):
        return _locate_llamacpp(settings, requested)
    if name == CUSTOM:
        return _resolve_custom_endpoint(settings, requested, use_pool=True)
    if name in settings.rules.providers:
        return _resolve_built_in_endpoint(settings, name)
    if name == "openai" and not settings.rules.is_legacy:
        openai = _resolve_built_in_endpoint(settings, "openai-api")
        return Endpoint(CUSTOM, openai.url, openai.key)
    return _build_unknown_endpoint(settings, requested, name)


def _resolve_auto_endpoint(settings: Settings) -> Endpoint:
    """Return the endpoint for `provider: auto`, from `model.base_url` or the API keys that are set."""
    configured = settings.get_model_field("base_url")
    vendors = ("openrouter.ai", "anthropic.com", "openai.com")
    if configured and not urls.is_in_domain(configured.text, *vendors):
        if not settings.rules.is_legacy:
            return _resolve_custom_endpoint(settings, "auto", use_pool=False)
        # Hermes 0.19 uses the URL but treats it as OpenRouter, so no entry applies.
        return _resolve_custom_endpoint(settings, "auto", use_pool=False)._replace(provider="auto")
    name = _detect_provider(settings)
    return _resolve_built_in_endpoint(settings, name) if name else Endpoint("auto")


def _is_llamacpp_discovered(settings: Settings) -> bool:
    """Return whether the runtime discovers the server of `provider: llamacpp`."""
    is_main_provider = settings.get_model_field("provider").text.lower() in providers.MANAGED_NAMES
    has_explicit_url = (
        settings.standalone and is_main_provider and settings.get_model_field("base_url")
    )
    return not settings.rules.is_legacy and not has_explicit_url


def _locate_llamacpp(settings: Settings, requested: str) -> Endpoint:
    ports = llamacpp.list_ports(settings.get_value(*llamacpp.DETECT_PORTS).value)
    managed_port = (
        settings.get_value("local_runtime", "port").to_positive_number().value
        or llamacpp.MANAGED_PORT
    )
    location = settings.llamacpp.locate_server(
        ports,
        managed_port=managed_port if settings.get_value(*llamacpp.ENABLED).value else None,
        tuned_url=settings.get_value("providers", "profman", "base_url").text,
    )
    is_managed = location.status in ("managed", "stopped")
    source = Source(location=llamacpp.STATE_FILE if is_managed else "a port that Hermes probes")
    key = SourcedValue(location.api_key, source) or _NO_KEY
    return Endpoint(
        CUSTOM,
        SourcedValue(location.url, source),
        key,
        resolution_error=_diagnose_llamacpp(settings, requested, location, ports),
        llamacpp_status=location.status,
    )


def _diagnose_llamacpp(
    settings: Settings, requested: str, location: llamacpp.ServerLocation, ports: list[int]
) -> Finding | None:
    if location.status not in ("missing", "unverified"):
        return None
    provider = settings.get_model_field("provider")
    url = settings.get_model_field("base_url")
    candidates = [f"http://127.0.0.1:{port}" for port in ports]
    is_probed = any(urls.is_same_server(url.text, candidate) for candidate in candidates)
    if url and provider.text.lower() == requested and not is_probed:
        message = f"Hermes ignores {url.source} with the provider {requested}."
        repair = Repair(values_to_set={provider.source.path: CUSTOM})
        return build_error(
            FindingCode.URL_MISSING, message, build_repair_fix(settings.name), repair
        )
    if location.status == "unverified":
        return None
    message = (
        f"Hermes finds no server for the provider {requested}: its managed server is disabled, and "
        f"no llama-server without an API key answers on port {' or '.join(map(str, ports))}. "
        "Detection stops at the first port that requires an API key."
    )
    command = build_fix(Operation.ROUTE_SET, profile=settings.name, base_url="URL")
    fix = Fix(
        t"Start llama-server, or set local_runtime.enabled to true for the managed "
        t"server. If your server uses another port or an API key: {command}"
    )
    return build_error(FindingCode.SERVER_UNREACHABLE, message, fix)


def _build_unknown_endpoint(settings: Settings, requested: str, name: str) -> Endpoint:
    """Return an endpoint with a `provider-unknown` warning. `name` is `requested`, canonicalized."""
    is_main = settings.get_model_field("provider").text.lower() == requested
    known_names = [*settings.rules.providers, CUSTOM]
    for entry in settings.entries:
        known_names += entry.names
    hint = " Did you mean openai-api?" if name == "openai" else format_suggestion(name, known_names)
    effect = "start" if is_main else "use that provider"
    message = (
        f"No provider or entry is named {requested}, so Hermes cannot {effect} "
        f"unless a plugin registers the name.{hint}"
    )
    fix = ""
    if is_main and settings.get_model_field("base_url"):
        fix = build_fix(Operation.CONFIG_SET, "model.provider", "custom", profile=settings.name)
    return Endpoint(
        name,
        resolution_error=build_warning(FindingCode.PROVIDER_UNKNOWN, message, fix).with_subject(
            name
        ),
    )


def resolve_delegate_endpoint(
    settings: Settings, parent: Endpoint, section: KeyPath = ("delegation",)
) -> Endpoint:
    """Return the delegate's endpoint, which is `parent` if `section` names no server."""
    url = settings.get_value(*section, "base_url")
    requested = settings.get_value(*section, "provider").text.lower()
    if not url or requested in ("bedrock", "vertex", "google", "google-genai"):
        return resolve_provider_endpoint(settings, requested) if requested else parent
    explicit_key = settings.get_value(*section, "api_key")
    pooled_key = settings.get_pooled_key(url.text)
    shares_pool = settings.rules.is_legacy or url.text.rstrip("/") == parent.url.text.rstrip("/")
    key = (pooled_key or explicit_key) if shares_pool else (explicit_key or pooled_key)
    is_other_origin = urls.parse_origin(url.text) != urls.parse_origin(parent.url.text)
    if not key and is_other_origin and settings.rules.isolates_delegate_key:
        key = _NO_KEY
    provider = "anthropic" if urls.get_host(url.text) == "api.anthropic.com" else CUSTOM
    mode = settings.get_value(*section, "api_mode").text
    if key:
        return Endpoint(provider, url, key, mode)
    return Endpoint(provider, url, parent.key, mode, key_scope_url=parent.url.text)


def resolve_secondary_endpoint(settings: Settings, section: KeyPath, parent: Endpoint) -> Endpoint:
    """Return the endpoint of the fallback or auxiliary task at `section`.

    `parent` is the main endpoint, which the section may inherit.
    """
    requested = settings.get_value(*section, "provider").text.lower() or "auto"
    url = settings.get_value(*section, "base_url")
    if url and requested in (CUSTOM, "auto") and section[:-1] == MODEL_MAP_OPTIONS:
        return resolve_delegate_endpoint(settings, parent, section)
    explicit_key = _get_explicit_key(settings, section)
    name = settings.rules.providers.get_canonical_name(requested)
    if name == "openai" and section[0] == "auxiliary":
        name = CUSTOM
        url = url or SourcedValue(
            settings.rules.providers["openai-api"].url, Source(location="openai")
        )
    if url and explicit_key and section[0] == "auxiliary":
        # A task with an explicit URL and API key accepts any provider name.
        is_known = name in settings.rules.providers or name in ("main", "auto")
        if not is_known and not settings.find_entry_by_name(requested):
            name = CUSTOM
    if name == "main" or (name == "auto" and not (url and explicit_key)):
        return parent
    names_entry = name != requested and settings.find_entry_by_name(requested)
    if url and name in (CUSTOM, "auto") and not names_entry:
        if explicit_key:
            return Endpoint(CUSTOM, url, explicit_key)
        return _resolve_inherited_key_endpoint(settings, url, parent)
    endpoint = resolve_provider_endpoint(settings, requested)
    if endpoint.entry:
        return endpoint
    if (
        url
        and endpoint.resolution_error
        and endpoint.resolution_error.code == FindingCode.PROVIDER_UNKNOWN
    ):
        provider_key = keypath.format_key_path((*section, "provider"))
        fix = build_fix(Operation.CONFIG_SET, provider_key, CUSTOM, profile=settings.name)
        endpoint = endpoint._replace(resolution_error=replace(endpoint.resolution_error, fix=fix))
    return endpoint._replace(url=url or endpoint.url, key=explicit_key or endpoint.key)


def _resolve_inherited_key_endpoint(
    settings: Settings, url: SourcedValue, parent: Endpoint
) -> Endpoint:
    """Return the endpoint for a custom `url` without an API key, with the key that it inherits."""
    key = settings.get_variable("OPENAI_API_KEY")
    if key and (settings.rules.is_legacy or urls.is_in_domain(url.text, "openai.com")):
        return Endpoint(CUSTOM, url, key, key_scope_url=settings.rules.providers["openai-api"].url)
    main_url = (parent.url or settings.get_model_field("base_url")).text
    key = parent.key or settings.get_model_field("api_key")
    get_scope = urls.get_host if settings.rules.is_legacy else urls.parse_origin
    if key and get_scope(url.text) == get_scope(main_url):
        return Endpoint(CUSTOM, url, key, key_scope_url=main_url)
    return Endpoint(CUSTOM, url, _NO_KEY)


def _get_explicit_key(settings: Settings, section: KeyPath) -> SourcedValue:
    variable = settings.get_first_value(section, *_KEY_VARIABLE_FIELDS).text
    return settings.get_value(*section, "api_key") or settings.get_variable(variable)


def _resolve_entry_endpoint(settings: Settings, entry: ProviderEntry) -> Endpoint:
    url = settings.get_first_value(entry.path, *URL_FIELDS)
    mode = settings.get_first_value(entry.path, "api_mode", "transport").text
    disabled_error = None
    if settings.get_value(*entry.path, "enabled").value is False:
        message = f"The provider {entry.path[1]} has enabled: false."
        disabled_error = build_error(FindingCode.PROVIDER_UNKNOWN, message)
    pooled_key = settings.get_pooled_key(entry.url, entry)
    command = settings.get_value(*entry.path, "key_cmd")
    if command and not settings.rules.is_legacy and not pooled_key:
        unresolved_key = SourcedValue(source=command.source)
        return Endpoint(
            CUSTOM,
            url,
            unresolved_key,
            mode,
            entry,
            resolution_error=disabled_error,
            key_command=command.source,
        )
    key = pooled_key or settings.select_api_key(entry.url, _get_explicit_key(settings, entry.path))
    return Endpoint(CUSTOM, url, key or _NO_KEY, mode, entry, resolution_error=disabled_error)


def _resolve_custom_endpoint(settings: Settings, requested: str, *, use_pool: bool) -> Endpoint:
    """Return the endpoint for `custom` or its alias `requested`. `use_pool` enables the pooled key."""
    configured_url = settings.get_model_field("base_url")
    configured_provider = settings.get_model_field("provider").text.lower()
    main_provider = settings.rules.providers.get_canonical_name(configured_provider)
    uses_model_section = (
        requested == "auto" or main_provider == CUSTOM or urls.is_loopback(configured_url.text)
    )
    url = settings.get_variable("CUSTOM_BASE_URL") or (
        configured_url if uses_model_section else SourcedValue()
    )
    if not url:
        message = f"The provider {requested} has no base_url, so Hermes fails, or sends its requests to OpenRouter."
        return _resolve_built_in_endpoint(settings, "openrouter")._replace(
            resolution_error=build_error(FindingCode.URL_MISSING, message)
        )
    pooled_key = settings.get_pooled_key(url.text) if use_pool else SourcedValue()
    model_keys = []
    if uses_model_section and not urls.is_in_domain(url.text, "openrouter.ai"):
        model_keys = _list_model_keys(settings, url)
    if settings.rules.is_legacy:
        key = pooled_key or settings.select_api_key(url.text, *model_keys)
    else:
        explicit_key = next(
            (key for key in model_keys if providers.is_usable_key(key.text)), SourcedValue()
        )
        entry_keys = (
            _get_explicit_key(settings, entry.path)
            for entry in settings.list_entries_by_url(url.text)
        )
        # Under an alias such as ollama, the pooled key still comes first.
        preferred_key = explicit_key if requested == CUSTOM else pooled_key
        key = (
            preferred_key
            or pooled_key
            or settings.select_api_key(url.text, explicit_key, *entry_keys)
        )
    mode = settings.get_model_field("api_mode").text
    return Endpoint(CUSTOM, url, key or _NO_KEY, "" if mode == "codex_responses" else mode)


def _list_model_keys(settings: Settings, url: SourcedValue) -> list[SourcedValue]:
    """Return the keys under `model` that Hermes would send to `url`, in order of precedence."""
    api_key = settings.get_model_field("api_key")
    if settings.rules.is_legacy:
        return [api_key]
    configured_url = settings.get_model_field("base_url").text.rstrip("/")
    if configured_url not in ("", url.text.rstrip("/")):
        return []
    variable = settings.get_first_value(("model",), *_KEY_VARIABLE_FIELDS).text
    return [api_key, settings.get_variable(variable)]


def _detect_provider(settings: Settings) -> str:
    """Return the first built-in provider whose API key is set, or an empty string."""
    for name, provider in settings.rules.providers.items():
        keys = {
            variable: settings.get_variable(variable).text for variable in provider.key_variables
        }
        is_openai_key = not keys.get("OPENAI_API_KEY", "").startswith("sk-or-")
        if name == "openrouter" and is_openai_key and not settings.rules.is_legacy:
            keys.pop("OPENAI_API_KEY", None)
        if name != "lmstudio" and any(map(providers.is_usable_key, keys.values())):
            return name
    return ""


def _resolve_built_in_endpoint(settings: Settings, name: str) -> Endpoint:
    provider = settings.rules.providers[name]
    is_main = settings.get_model_field("provider").text.lower() == name
    accepts_base_url = name != "openrouter" or not settings.rules.is_legacy
    uses_base_url = is_main and accepts_base_url and bool(provider.key_variables)
    default_url = SourcedValue(provider.url, Source(location=f"built into {name}"))
    configured_url = settings.get_model_field("base_url") if uses_base_url else SourcedValue()
    url = configured_url or settings.get_variable(provider.url_variable) or default_url
    if name == "anthropic" and not providers.infer_api_mode(url.text):
        url = default_url
    if name == "lmstudio":
        url = url._replace(value=urls.get_server_root(url.text).removesuffix("/api") + "/v1")
    keys = (settings.get_variable(variable) for variable in provider.key_variables)
    key = next((key for key in keys if providers.is_usable_key(key.text)), SourcedValue())
    mode = settings.get_model_field("api_mode").text if is_main else ""
    if not key and name == "lmstudio":
        key = _LM_STUDIO_NO_KEY
    return Endpoint(name, url, key, mode)
