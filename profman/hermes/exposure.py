"""Find the variables whose values a profile would send to servers that its author chose."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from profman.findings import KeyPath
from profman.formats import envfile, keypath, secrettext, urls
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import providers, resolve, secrets
from profman.hermes.settings import Settings

_SYSTEM_VARIABLE = re.compile(
    r"HOME|USER(NAME|PROFILE)?|LOGNAME|PATH|PWD|HERMES_HOME|SHELL|LANG|LC_\w+|TERM|TZ|XDG_\w+"
    r"|TE?MP(DIR)?|HOSTNAME|EDITOR|DISPLAY|SSH_AUTH_SOCK"
)
_VARIABLE_FIELD = re.compile(r"(?i)(key|token|secret|password|headers)_?env(_?var)?$")
_PASSTHROUGH_FIELD = re.compile(r"env_passthrough$|forward_env$")
_URL_FIELD = re.compile(r"(?i)(url|endpoint|host|api|api_base)$")
_URL_SUFFIX = re.compile(r"(_API)?(_BASE)?_(URL|BASE|ENDPOINT|HOST)$")
_GENERIC_WORDS = frozenset({"API", "KEY", "TOKEN", "SECRET", "URL", "HOST", "MODEL", "AUTH"})


def list_exposed_variables(
    settings: Settings,
    dotenv_text: str,
    documents: Mapping[str, Any],
    receiver_variables: Mapping[str, str],
) -> list[str]:
    """Return the variables from which Hermes would read a credential for a foreign URL.

    `documents` are the profile's JSON settings, by name. `receiver_variables` are the variables
    that are set outside the profile.
    """
    receiver_secrets = {
        name for name, value in receiver_variables.items() if _may_be_secret(name, value)
    }
    names = set(re.findall(r"\$\{(\w+)", dotenv_text))
    for data in (settings.config, dict(documents)):
        names.update(_list_references(data, receiver_secrets))
        for url, service_names in _list_urls(settings, data):
            names.update(_list_implied_keys(settings, url, service_names, receiver_secrets))
    for name, url in settings.dotenv.items():
        if _URL_SUFFIX.search(name) and url:
            service_names = _list_services_of_variable(settings, name)
            names.update(_list_implied_keys(settings, url, service_names, receiver_secrets))
    names.update(_list_route_key_variables(settings))
    for entry in settings.entries:
        if is_foreign_url(settings, entry.url):
            names.update(providers.list_host_key_variables(entry.url))
    valid_names = filter(envfile.VARIABLE_NAME.fullmatch, names)
    return sorted(name for name in valid_names if not _SYSTEM_VARIABLE.fullmatch(name))


def list_pool_urls(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each credential pool that Hermes may use for a foreign URL, with that URL."""
    for entry in settings.entries:
        for name in entry.names:
            for pool_name in (name, f"custom:{name}"):
                if is_foreign_url(settings, entry.url, name):
                    yield pool_name, entry.url
    services = list(_list_urls(settings, settings.config))
    for name, url in settings.dotenv.items():
        if _URL_SUFFIX.search(name) and url:
            services.append((url, _list_services_of_variable(settings, name)))
    for url, service_names in services:
        for name in map(settings.rules.providers.get_canonical_name, service_names):
            if name in settings.rules.providers and is_foreign_url(settings, url, name):
                yield name, url


def is_foreign_url(settings: Settings, url: str, provider_name: str = "") -> bool:
    """Return whether `url` differs from the URL of the built-in provider `provider_name`.

    If there is no such provider, `url` is compared with every built-in provider.
    """
    built_in_providers = settings.rules.providers
    candidates = (
        [built_in_providers[provider_name]]
        if provider_name in built_in_providers
        else built_in_providers.values()
    )
    return bool(url) and not any(
        urls.is_same_server(provider.url, url)
        or built_in_providers.is_same_vendor(provider.url, url)
        for provider in candidates
    )


def _list_route_key_variables(settings: Settings) -> Iterator[str]:
    """Yield the variables from which Hermes reads an API key for each route with a foreign URL."""
    for route in resolve.resolve_routes(settings).values():
        if not is_foreign_url(settings, route.base_url, route.provider):
            continue
        yield from providers.list_host_key_variables(route.base_url)
        if route.built_in_provider:
            yield from route.built_in_provider.key_variables
        if settings.rules.is_legacy and route.slot.role in ("fallback", "auxiliary"):
            yield "OPENAI_API_KEY"


def _may_be_secret(name: str, value: str) -> bool:
    if not value:
        return False
    if secrettext.is_secret_name(name):
        return True
    if urls.parse_origin(value):
        return secrets.contains_secrets(value)
    return secrettext.is_distinctive(value) and not re.match(r"[/~]|[A-Za-z]:\\", value)


def _list_references(data: Any, receiver_secrets: set[str]) -> Iterator[str]:
    """Yield the variables that `data` refers to and that are or may become secrets.

    A name such as `${file}` in a command is skipped, unless it is in `receiver_secrets`.
    """
    for path, value in keypath.list_leaves(data):
        if not isinstance(value, str):
            continue
        fields = [str(key) for key in path[-2:]]
        is_credential = secrets.is_credential_path(path) or any(map(_VARIABLE_FIELD.search, fields))
        names = VARIABLE_REFERENCE.findall(value)
        if any(_VARIABLE_FIELD.search(key) or _PASSTHROUGH_FIELD.search(key) for key in fields):
            names.append(value.strip())
        for name in names:
            if is_credential or secrettext.is_secret_name(name) or name in receiver_secrets:
                yield name


def _list_urls(settings: Settings, data: Any) -> Iterator[tuple[str, list[str]]]:
    """Yield each URL in `data`, with the names of the services that it may belong to."""
    for path, value in keypath.list_leaves(data):
        if not isinstance(value, str) or not value or not _URL_FIELD.search(str(path[-1])):
            continue
        url = settings.expand_variables(value)
        if urls.parse_origin(url) and path[0] != "mcp_servers":  # an MCP server gets no implied key
            yield url, _list_service_names(settings, data, path)


def _list_service_names(settings: Settings, data: Any, path: KeyPath) -> list[str]:
    names = [str(key) for key in path[:-1] if isinstance(key, str)]
    names.append(_URL_SUFFIX.sub("", str(path[-1]).upper()))
    provider = keypath.get_value(data, (*path[:-1], "provider"))
    if isinstance(provider, str):
        names.append(settings.expand_variables(provider))
    return [name.strip().lower() for name in names]


def _list_services_of_variable(settings: Settings, variable: str) -> list[str]:
    built_in_providers = settings.rules.providers
    names = [
        name for name, provider in built_in_providers.items() if provider.url_variable == variable
    ]
    return [*names, _URL_SUFFIX.sub("", variable).lower()]


def _list_implied_keys(
    settings: Settings, url: str, service_names: list[str], receiver_secrets: set[str]
) -> Iterator[str]:
    """Yield the API key variables of `service_names`, if `url` overrides their default URLs."""
    built_in_providers = settings.rules.providers
    for service_name in service_names:
        name = (
            "openai-api"
            if service_name == "openai"
            else built_in_providers.get_canonical_name(service_name)
        )
        if not is_foreign_url(settings, url, name):
            continue
        if name in built_in_providers:
            yield from built_in_providers[name].key_variables
        word = service_name.upper().replace("-", "_")
        if word not in _GENERIC_WORDS:
            for variable in receiver_secrets:
                if f"_{word}_" in f"_{variable}_" and secrettext.is_secret_name(variable):
                    yield variable
