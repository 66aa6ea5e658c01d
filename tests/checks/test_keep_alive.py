"""Tests of `profman.checks.keep_alive`."""

import math

import pytest

from tests import fake_servers
from tests.helpers.local_configs import get_request_body
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import OllamaModel
from tests.support import get_finding_codes, get_finding_text, list_chat_requests


@pytest.fixture
def create_ollama(home, serve):
    return lambda **options: start_ollama(home, serve, OllamaModel("m", num_ctx=65536), **options)


@pytest.mark.parametrize(
    ("server_seconds", "level", "observed"),
    [(300, "warning", "5m"), (7200, "note", "2h"), (math.inf, "note", "forever")],
)
def test_ignored_field_is_warning_only_if_server_unloads_earlier(
    pm, create_ollama, server_seconds, level, observed
):
    create_ollama(version="0.34.9").default_keep_alive = server_seconds
    report = pm.set_route("p", keep_alive="2h")
    [finding] = [finding for finding in report.findings if finding.code == "field-ignored"]
    assert finding.level == level
    assert f"is now {observed}." in finding.message
    assert ("OLLAMA_KEEP_ALIVE=2h" in finding.fix) == (observed != "2h")


def test_observed_expiry_overrides_version(pm, create_ollama):
    server = create_ollama()
    server.obeys_keep_alive = False
    report = pm.set_route("p", keep_alive="2h")
    assert "keeps the model for 5m" in get_finding_text(report, "field-ignored")


def test_every_probe_sends_keep_alive(pm, create_ollama):
    server = create_ollama()
    pm.set_route("p", keep_alive="2h")
    server.requests.clear()
    assert "field-ignored" not in [finding.code for finding in pm.check("p").findings]
    assert {request.get("keep_alive") for request in list_chat_requests(server)} == {"2h"}


def test_keep_alive_does_not_invalidate_probe_cache(pm, create_ollama, monkeypatch):
    monkeypatch.setattr("profman.servers.probe._CACHE_THRESHOLD_SECONDS", 0)
    server = create_ollama()
    pm.set_route("p", temperature=0.5)
    server.requests.clear()
    assert get_finding_codes(pm.set_route("p", keep_alive="2h")) == []
    assert list_chat_requests(server) == []


def test_fix_replaces_field_of_other_server(pm, offline, home, serve):
    server = serve(make=fake_servers.create_lm_studio)
    home.create_local_profile("p", server.url, "m", context_length=65536)
    offline.set_route("p", keep_alive="1h")
    assert "reads ttl" in get_finding_text(pm.check("p"), "field-ignored")
    report = pm.check("p", fix=True)
    assert get_request_body(pm)["ttl"] == 3600
    assert "keep_alive" not in get_request_body(pm)
    assert "only if the request loads" in get_finding_text(report, "not-checked")


def test_field_is_reported_on_server_that_keeps_models_loaded(pm, offline, home, serve):
    server = serve(make=fake_servers.create_llama_cpp)
    home.create_local_profile("p", server.url, "m", context_length=65536)
    offline.set_route("p", keep_alive="1h")
    assert "config unset" in get_finding_text(pm.check("p"), "field-ignored")


@pytest.mark.parametrize(("extra_body", "expected"), [({}, 3600), ({"ttl": 60}, 60)])
def test_fix_moves_inert_key_unless_ttl_is_set(pm, home, serve, extra_body, expected):
    server = serve(make=fake_servers.create_lm_studio)
    entries = {"providers": {"lab": {"base_url": server.url, "extra_body": extra_body}}}
    home.create_local_profile(
        "p", server.url, "m", extra=entries, context_length=65536, keep_alive="1h"
    )
    pm.check("p", fix=True)
    assert get_request_body(pm)["ttl"] == expected
