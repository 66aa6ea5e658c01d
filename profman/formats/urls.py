"""Parse, compare and normalize the URLs of model servers."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error

_PRIVATE_SUFFIXES = (".internal", ".local", ".lan", ".localhost", ".home.arpa", ".ts.net")
_OLLAMA_PORT = 11434
_DEFAULT_PORTS = (_OLLAMA_PORT, 9931, 8080, 1234, 8000, 30000, 4000)
_SCHEME_PORTS = {"http": 80, "https": 443}
_LOCALHOST_ALIASES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_TAILSCALE_NETWORK = ipaddress.ip_network("100.64.0.0/10")


@lru_cache(maxsize=1024)
def parse_origin(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port of `url`, or None if it is not a valid HTTP(S) URL."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _SCHEME_PORTS or not parts.hostname:
        return None
    if " " in url or not url.isprintable():
        return None
    return parts.scheme, parts.hostname, port or _SCHEME_PORTS[parts.scheme]


def format_origin(url: str) -> str:
    """Return `url` without its path and credentials, or an empty string if it is invalid."""
    if not parse_origin(url):
        return ""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def get_host(url: str) -> str:
    """Return the host name of `url`, or an empty string if it is invalid."""
    url_origin = parse_origin(url)
    return url_origin[1] if url_origin else ""


def is_in_domain(url: str, *domains: str) -> bool:
    """Return whether the host of `url` is one of `domains`, or a subdomain of one."""
    return ("." + get_host(url)).endswith(tuple("." + domain for domain in domains))


@lru_cache(maxsize=1024)
def is_loopback(url: str) -> bool:
    """Return whether the host of `url` is `localhost`, `0.0.0.0` or a loopback IP address."""
    name = get_host(url)
    if name in _LOCALHOST_ALIASES:
        return True
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=1024)
def is_private(url: str) -> bool:
    """Return whether the host of `url` is local or on a private network, without a DNS lookup."""
    name = get_host(url)
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return bool(name) and ("." not in name or name.endswith(_PRIVATE_SUFFIXES))
    return address.is_private or address in _TAILSCALE_NETWORK


def is_same_server(left: str, right: str) -> bool:
    """Return whether two URLs have the same origin, or the same port on aliases of localhost."""
    left_origin = parse_origin(left)
    right_origin = parse_origin(right)
    if left_origin is None or right_origin is None:
        return False
    _, left_host, left_port = left_origin
    _, right_host, right_port = right_origin
    if left_host in _LOCALHOST_ALIASES and right_host in _LOCALHOST_ALIASES:
        return left_port == right_port
    return left_origin == right_origin


def normalize_base_url(raw_url: str, default_port: int | None = None) -> str:
    """Expand `raw_url`, such as `localhost:11434`, to the base URL of an OpenAI-compatible API.

    `default_port` applies if `raw_url` has no scheme and no port. Raise `ProfmanError` if the URL
    is invalid, or has a query, a fragment or credentials.
    """
    url = raw_url.strip()
    if "://" not in url:
        url = re.sub(r"^:?(?=\d+(/|$))", "localhost:", url)
        use_https = not default_port and not is_private("http://" + url) and ":" not in url
        scheme = "https" if use_https else "http"
        url = f"{scheme}://{url}"
    if not parse_origin(url) or re.search(r"[?#@]", url):
        message = "The server URL must be an HTTP URL without a query, a fragment or user info."
        fix = "Specify the URL as http://HOST:PORT/v1, with any API key in --api-key-env and not in the URL."
        raise create_error(FindingCode.URL_INVALID, message, fix)
    parts = urlsplit(url)
    netloc = parts.netloc.replace("0.0.0.0", "localhost") if is_loopback(url) else parts.netloc
    if default_port and not parts.port and "://" not in raw_url:
        netloc += f":{default_port}"
    path = re.sub(r"(/chat/completions|/models)?/*$", "", parts.path, count=1)
    if path in ("/api", "/api/chat", "/api/generate") and is_private(url):
        path = ""
    return f"{parts.scheme}://{netloc}{path or '/v1'}"


def get_server_root(url: str) -> str:
    """Return `url` without a trailing `/v1`."""
    return url.rstrip("/").removesuffix("/v1")


def get_loopback_alias(url: str) -> str | None:
    """Return `url` with `localhost` and `127.0.0.1` swapped, or None for any other host."""
    name = get_host(url)
    alias = {"localhost": "127.0.0.1", "127.0.0.1": "localhost"}.get(name)
    return url.replace(name, alias, 1) if alias else None


def list_default_server_urls(environ: Mapping[str, str]) -> list[str]:
    """Return the URLs to scan: `PROFMAN_SERVERS`, or else `OLLAMA_HOST` and the default ports."""
    if configured_urls := environ.get("PROFMAN_SERVERS"):
        return [normalize_base_url(url) for url in configured_urls.split(",") if url.strip()]
    default_urls = [f"http://localhost:{port}/v1" for port in _DEFAULT_PORTS]
    if ollama_host := environ.get("OLLAMA_HOST", "").strip():
        with suppress(ProfmanError):
            ollama_url = normalize_base_url(ollama_host, default_port=_OLLAMA_PORT)
            return [
                ollama_url,
                *(url for url in default_urls if not is_same_server(url, ollama_url)),
            ]
    return default_urls
