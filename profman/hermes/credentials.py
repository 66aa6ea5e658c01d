"""List the credentials that a route sends, and check that each is scoped to the route's server."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
lazy import hashlib

from profman.formats import secrettext, urls
from profman.formats.section_cache import cache_by_content
from profman.hermes import llamacpp, secrets
from profman.hermes.settings import Settings, Source, SourcedValue

_FINGERPRINT_LENGTH = 6


@dataclass(frozen=True)
class Credential:
    """One secret that the runtime sends with a route's requests."""

    value: str = field(repr=False)
    source: Source
    allowed_servers: tuple[str, ...] = ()
    """The servers to which it is scoped. Empty if it may be sent to the route's server."""
    is_inherited: bool = False
    """Whether Hermes inherits it from another slot, so that no command can set it for this one."""

    @property
    def is_misdirected(self) -> bool:
        return bool(self.allowed_servers)


def list_sent_credentials(
    settings: Settings,
    url: SourcedValue,
    key: SourcedValue,
    headers: Mapping[str, SourcedValue],
    fields: Mapping[str, SourcedValue],
    inherited_scopes: Mapping[Source, str],
) -> tuple[Credential, ...]:
    """Return the credentials in `key`, `headers`, `url` and the request `fields` sent to `url`.

    `inherited_scopes` maps the source of each inherited value to the URL that it was configured for.
    """
    if not url:
        return ()
    credentials = []
    for value, source in _find_request_secrets(url, key, headers, fields):
        scope_url = inherited_scopes.get(source, url.text)
        if not _is_in_scope(settings, scope_url, url.text):
            scope = urls.format_origin(scope_url) or "another server"
            credentials.append(Credential(value, source, (scope,), is_inherited=True))
            continue
        hosts = settings.key_hosts.get(compute_key_fingerprint(value), [])
        is_managed_key = source.location == llamacpp.STATE_FILE  # stored together with its URL
        is_in_scope = is_managed_key or any(
            _is_in_scope(settings, host, url.text) for host in hosts
        )
        credentials.append(Credential(value, source, () if is_in_scope else tuple(hosts)))
    return tuple(credentials)


def compute_key_fingerprint(value: str) -> str:
    """Return a truncated hash of the API key `value`.

    The hash distinguishes a profile's keys, but is too short to verify a guessed key.
    """
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:_FINGERPRINT_LENGTH]


def list_provider_keys(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each API key that is set in a built-in provider's variable, with the provider's URL."""
    for name, provider in settings.rules.providers.items():
        if name == "lmstudio":
            continue
        for variable in provider.key_variables:
            key = settings.get_variable(variable).text
            # Hermes also reads OPENAI_API_KEY for OpenRouter, whose keys have a distinct prefix.
            is_openrouter_key = variable.startswith("OPENROUTER") or key.startswith("sk-or-")
            if key and (name != "openrouter" or is_openrouter_key):
                yield key, provider.url


def _is_in_scope(settings: Settings, scope_url: str, url: str) -> bool:
    """Return whether a credential that is scoped to `scope_url` may be sent to `url`."""
    if scope_url == url or urls.is_same_server(scope_url, url):
        return True
    return settings.rules.providers.is_same_vendor(scope_url, url)


def _find_request_secrets(
    url: SourcedValue,
    key: SourcedValue,
    headers: Mapping[str, SourcedValue],
    fields: Mapping[str, SourcedValue],
) -> Iterator[tuple[str, Source]]:
    if secrets.is_plaintext(key.text) or "${" in key.text:
        yield key.text, key.source
    for name, header in headers.items():
        from_variable = "${" in str(header.raw_value) and not secrets.is_non_secret_header(name)
        if from_variable or secrets.contains_secrets(header.text, ("headers", name)):
            yield header.text[secrettext.find_credential_start(header.text) :], header.source
    for name, part in (("url", url), *fields.items()):
        for text in _list_field_secrets(part.value, name):
            yield text, part.source


@cache_by_content
def _list_field_secrets(value: Any, name: str) -> tuple[str, ...]:
    return tuple(
        secret.text
        for secret in secrets.find_secrets(value, (name,))
        if secret.span.evidence > secrettext.SecretEvidence.APPEARANCE
    )
