"""Tests of `profman.servers.retention`, and of `fetch_retention` for each kind of server."""

import math

import pytest

from profman.servers.registry import ServerRegistry
from profman.simulator import Response
from tests import fake_servers
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import OllamaModel


@pytest.fixture
def fetch_retention(pm):
    def load_and_fetch():
        route = pm.load("p").routes["main"]
        registry = ServerRegistry(route.rules)
        registry.load_model(route)
        return registry.get_server(route).fetch_retention(route)

    return load_and_fetch


@pytest.fixture
def start_server(home, serve):
    def start_with_profile(server):
        serve(make=lambda: server)
        home.create_local_profile("p", server.url, "m")

    return start_with_profile


@pytest.mark.parametrize(
    ("version", "duration", "seconds", "is_extendable", "variable"),
    [
        ("0.34.9", "1h", 300, False, "1h"),
        ("0.35.0", "1h", 3600, True, "1h"),
        ("0.35.0", "forever", math.inf, True, "-1"),
    ],
)
def test_ollama_reports_expiry(
    offline, home, serve, fetch_retention, version, duration, seconds, is_extendable, variable
):
    start_ollama(home, serve, OllamaModel("m"), version=version)
    offline.set_route("p", keep_alive=duration)
    retention = fetch_retention()
    assert retention.seconds == pytest.approx(seconds, abs=10)
    assert retention.is_extendable_by_request == is_extendable
    assert f"OLLAMA_KEEP_ALIVE={variable}" in retention.advice


@pytest.mark.parametrize("expires_at", [None, "soon", "2001-01-01T00:00:00Z", "2999-01-01"])
def test_ollama_invalid_expiry_is_unknown(home, serve, fetch_retention, expires_at):
    start_ollama(home, serve, OllamaModel("m", ps_fields={"expires_at": expires_at}))
    assert fetch_retention().seconds is None


def test_ollama_expiry_uses_server_clock(home, serve, fetch_retention, monkeypatch):
    monkeypatch.setattr(
        "http.server.BaseHTTPRequestHandler.date_time_string",
        lambda _: "Mon, 01 Jan 2001 00:00:00 GMT",
    )
    expiry = {"expires_at": "2001-01-01T01:05:00.000000000+01:00"}
    start_ollama(home, serve, OllamaModel("m", ps_fields=expiry))
    assert fetch_retention().seconds == 300


@pytest.mark.parametrize(
    ("build", "flag"), [("b9222", "--slot-save-path"), ("b13372", "--cache-disk")]
)
def test_llama_cpp_advice_depends_on_build(start_server, fetch_retention, build, flag):
    server = fake_servers.create_llama_cpp()
    server.routes["/props"] = lambda _: Response({"build_info": build})
    start_server(server)
    retention = fetch_retention()
    assert retention[:2] == (math.inf, False)
    assert flag in retention.advice


def test_llama_cpp_router_reports_sleep_flag(start_server, fetch_retention):
    listed = {"owned_by": "llamacpp", "status": {"args": ["--sleep-idle-seconds", "600"]}}
    routes = {"/props": fake_servers.create_static_handler({"role": "router"})}
    start_server(fake_servers.FakeOpenAiServer(listed=listed, routes=routes))
    assert fetch_retention().seconds == 600


@pytest.mark.parametrize(("context_length", "expected"), [(None, 600), (65536, None)])
def test_lm_studio_ttl_applies_only_if_request_loads_model(
    offline, start_server, fetch_retention, context_length, expected
):
    start_server(fake_servers.create_lm_studio(context_length))
    offline.set_route("p", temperature=1)
    offline.set_config("p", "providers.profman.extra_body.ttl", 600)
    assert fetch_retention()[:2] == (expected, True)


@pytest.mark.parametrize(
    ("create_server", "expected"),
    [(fake_servers.create_vllm, math.inf), (fake_servers.create_litellm, None)],
)
def test_other_server_follows_known_rule(start_server, fetch_retention, create_server, expected):
    start_server(create_server())
    assert fetch_retention()[:2] == (expected, False)
