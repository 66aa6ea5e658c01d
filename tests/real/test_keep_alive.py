"""What profman reports about a keep-alive matches the expiry on real Ollama."""

import pytest

from profman.servers.registry import ServerRegistry
from tests.real.conftest import call_ollama_api
from tests.support import get_finding_text, list_chat_requests

MODEL = "smol-tools-4k"


def test_ignored_keep_alive_is_reported_with_observed_expiry(pm, ollama_url):
    options = {"model": MODEL, "base_url": ollama_url, "context": 2048, "max_tokens": 12}
    report = pm.create("p", runtime="standalone", keep_alive="2h", **options)
    text = get_finding_text(report, "field-ignored")
    assert "is now 5m" in text
    assert "OLLAMA_KEEP_ALIVE=2h" in text

    # Ollama 0.24 obeys the field on its native API, and requests to /v1 keep that duration.
    call_ollama_api(ollama_url, "/api/generate", {"model": MODEL, "keep_alive": "1h"})
    try:
        assert "is now 1h" in get_finding_text(pm.check("p"), "field-ignored")
        route = pm.load("p").routes["main"]
        retention = ServerRegistry(route.rules).get_server(route).fetch_retention(route)
        assert retention.seconds == pytest.approx(3600, abs=30)
        assert not retention.is_extendable_by_request
    finally:
        call_ollama_api(ollama_url, "/api/generate", {"model": MODEL, "keep_alive": 0})


def test_hermes_sends_keep_alive(pm, liam, hermes, ollama):
    pm.set_route("liam", toolsets="none", keep_alive="90m")
    ollama.requests.clear()
    hermes("-p", "liam", "chat", "-Q", "-q", "go")
    assert list_chat_requests(ollama)[0]["keep_alive"] == "1h30m"
