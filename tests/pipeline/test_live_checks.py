"""Tests of `profman.pipeline.live_checks`."""

import threading
import time

import pytest

from profman.simulator import Response, SimulatedModel, SimulatedOutput
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.latency import set_read_rate
from tests.support import create_unreachable_url, get_finding_text, list_chat_requests


def test_check_covers_every_slot_if_main_server_is_unreachable(pm, home, ollama):
    def create_slot(model):
        return {"provider": "custom", "model": model, "base_url": ollama.url}

    slots = {
        "fallback_providers": [create_slot("roomy"), create_slot("absent")],
        "auxiliary": {"compression": create_slot("small"), "vision": create_slot("small")},
    }
    home.create_local_profile("p", create_unreachable_url(), "m", extra=slots)
    slot_codes = [(finding.slot, finding.code) for finding in pm.check("p").findings]
    assert slot_codes == [
        ("main", "server-unreachable"),
        ("fallback 2", "model-missing"),
        ("auxiliary.compression", "model-too-small"),
    ]


def test_check_all_queries_servers_concurrently(pm, home, serve):
    barrier = threading.Barrier(2, timeout=3)
    for name in ("a", "b"):
        routes = {"/v1/models": lambda _: (barrier.wait(), Response({"data": [{"id": "m"}]}))[1]}
        home.create_local_profile(name, serve(make=FakeOpenAiServer, routes=routes).url, "m")
    assert pm.check("*").ok


def test_large_model_is_loaded_only_at_requested_context(pm, liam, ollama, monkeypatch):
    set_read_rate(monkeypatch, 15)  # A low read rate forces a second plan with longer timeouts.
    tags = ollama.routes["/api/tags"]
    ollama.routes["/api/tags"] = lambda request: Response(
        {"models": [tag | {"size": 2**34} for tag in tags(request).body["models"]]}
    )
    assert "a context length of 65,536" in get_finding_text(
        pm.set_route("liam", model="thinker:30b", context="64k"), "model-derived"
    )
    assert {body["model"] for body in list_chat_requests(ollama)} == {"thinker:30b-ctx64k"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_check_applies_each_profiles_timeout_on_shared_model(pm, home, serve, order):
    def delay_load_request(request):
        time.sleep(0.5 if request.get("max_tokens") == 1 and "tools" not in request else 0)
        return SimulatedOutput()

    server = serve(SimulatedModel("m", num_ctx=65536, script=delay_load_request))
    for name, seconds in (("a", 0.2), ("b", 300)):
        timeouts = {"providers": {"custom": {"request_timeout_seconds": seconds}}}
        home.create_local_profile(name, server.url, "m", extra=timeouts)
    findings = pm.check(list(order)).findings
    assert [(finding.profile, finding.code) for finding in findings] == [("a", "model-silent")]
