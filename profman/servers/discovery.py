"""Discover model servers at the default local URLs. No API key is sent."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import urls
from profman.formats.text import format_list
from profman.hermes import network
from profman.hermes.providers import CUSTOM
from profman.hermes.route import MAIN, Route
from profman.hermes.rules import HermesRules
from profman.hermes.settings import Settings
from profman.servers.server import Server
lazy from profman.servers.registry import ServerRegistry

_PROBE_TIMEOUT_SECONDS = 300


def build_route(rules: HermesRules, url: str, model: str = "", api_key: str = "") -> Route:
    """Return a route to `url` with the proxy and TLS settings of the process environment."""
    route = Route(
        rules,
        "",
        MAIN,
        False,
        model,
        CUSTOM,
        url,
        url,
        api_key,
        probe_timeout=_PROBE_TIMEOUT_SECONDS,
    )
    settings = Settings(rules, "", {}, {}, os.environ, False, {}, {})
    proxy = network.get_proxy(settings, url).text
    return replace(
        route, url_reference=url, tls_verify=network.get_tls_verify(settings, url), proxy=proxy
    )


def find_api_key_errors(registry: ServerRegistry, known_urls: Sequence[str] = ()) -> list[Finding]:
    """Return an error for each default URL outside `known_urls` that requires an API key."""
    findings = []
    for url in urls.list_default_server_urls(os.environ):
        if any(urls.is_same_server(url, known_url) for known_url in known_urls):
            continue
        try:
            registry.get_server(build_route(registry.rules, url))
        except ProfmanError as failure:
            if failure.code == FindingCode.KEY_REJECTED:
                message = f"The server at {url} requires an API key."
                fix = build_fix(Operation.MODELS, base_url=url, api_key_env="VARIABLE")
                findings.append(build_error(FindingCode.KEY_REJECTED, message, fix))
    return findings


def discover_servers(registry: ServerRegistry) -> dict[str, Server]:
    """Return the servers that list their models at a default URL, by URL. Raises if none does."""

    def find_server(url: str) -> Server | None:
        try:
            return registry.get_server(build_route(registry.rules, url))
        except ProfmanError:
            return None

    default_urls = urls.list_default_server_urls(os.environ)
    servers_by_url = {}
    with ThreadPoolExecutor(len(default_urls) or 1) as pool:
        for url, server in zip(default_urls, pool.map(find_server, default_urls), strict=True):
            if server and server.listed_models is not None:
                servers_by_url[url] = server
    if servers_by_url:
        return servers_by_url
    if api_key_errors := find_api_key_errors(registry):
        raise ProfmanError(*api_key_errors)
    hosts = format_list(url.split("/")[2] for url in default_urls)
    message = f"No model server responds at {hosts}."
    fix = "Start a model server, such as `ollama serve`, or pass its URL with --base-url."
    raise create_error(FindingCode.SERVER_UNREACHABLE, message, fix)


def find_model_route(registry: ServerRegistry, model: str) -> Route:
    """Return a route to the first local server that lists `model`. Raises if none does."""
    findings = []
    for url in discover_servers(registry):
        route = build_route(registry.rules, url, model)
        try:
            if unlisted_error := registry.get_model(route).unlisted_error:
                findings.append(unlisted_error)
            elif registry.is_model_listed(route):
                return route
        except ProfmanError as failure:
            findings += failure.findings
    if not findings:
        message = f"No local server lists {model}."
        findings.append(
            build_error(FindingCode.MODEL_MISSING, message, build_fix(Operation.MODELS))
        )
    warnings = [finding.downgrade_to_warning() for finding in find_api_key_errors(registry)]
    raise ProfmanError(*findings, *warnings)
