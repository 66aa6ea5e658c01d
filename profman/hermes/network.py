"""Resolve the proxy and the TLS verification settings that Hermes uses for a URL."""

import ipaddress
from contextlib import suppress

from profman.formats import urls
from profman.hermes.settings import Settings, SourcedValue

PROXY_VARIABLES = (
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "https_proxy",
    "http_proxy",
    "all_proxy",
)
_FALSE_VALUES = ("false", "0", "no", "off")


def get_tls_verify(settings: Settings, url: str) -> bool | str:
    """Return the path of the CA bundle for `url`, or whether to verify with the default CAs."""
    if not url.startswith("https:"):
        return True
    entry = next(iter(settings.list_entries_by_url(url)), None)
    if entry and str(settings.get_value(*entry.path, "ssl_verify").value).lower() in _FALSE_VALUES:
        return False
    entry_bundle = settings.get_value(*entry.path, "ssl_ca_cert") if entry else SourcedValue()
    bundles = (
        entry_bundle,
        *map(settings.get_variable, settings.rules.defaults.ca_bundle_variables),
    )
    return next((bundle.text for bundle in bundles if bundle.text), True)


def get_proxy(settings: Settings, url: str) -> SourcedValue:
    """Return the proxy for `url`, or an unset value if there is none or `no_proxy` matches.

    Hermes uses the first of `PROXY_VARIABLES` that is set, regardless of the scheme of `url`.
    """
    proxy_url = next(filter(None, map(settings.get_variable, PROXY_VARIABLES)), SourcedValue())
    if not proxy_url:
        return proxy_url
    patterns = [pattern.strip().lower() for pattern in get_no_proxy(settings).text.split(",")]
    if any(_matches_no_proxy(settings, pattern, url) for pattern in patterns if pattern):
        return SourcedValue()
    return proxy_url


def get_no_proxy(settings: Settings) -> SourcedValue:
    return settings.get_variable("no_proxy") or settings.get_variable("NO_PROXY")


def _matches_no_proxy(settings: Settings, pattern: str, url: str) -> bool:
    if pattern == "*" or urls.is_in_domain(url, pattern.lstrip(".")):
        return True
    if not settings.rules.is_legacy:
        with suppress(ValueError):
            return ipaddress.ip_address(urls.get_host(url)) in ipaddress.ip_network(
                pattern, strict=False
            )
    return False
