"""Tests of `profman.servers.probe_cache`."""

import time

import pytest

from profman.servers import probe
from profman.simulator import Response
from tests.helpers.latency import set_read_rate
from tests.support import assert_rejected, list_chat_requests


@pytest.fixture
def cache_all_probes(monkeypatch):
    monkeypatch.setattr(probe, "_CACHE_THRESHOLD_SECONDS", 0)


@pytest.mark.usefixtures("cache_all_probes")
def test_save_reuses_cached_probe_and_check_does_not(pm, liam, ollama):
    def run_and_count_requests(operation):
        ollama.requests.clear()
        return operation(), len(list_chat_requests(ollama))

    pm.apply_preset("reasoning", "liam")
    result, request_count = run_and_count_requests(
        lambda: pm.create("nemo", clone_from="liam", preset="reasoning")
    )
    assert (request_count, len(result.speed)) == (0, 1)
    assert "from a check in the last hour" in result.verified[0]
    assert run_and_count_requests(lambda: pm.set_route("nemo", temperature=0.9))[1] == 2, (
        "a new temperature requires a new answer probe"
    )
    assert "last hour" not in pm.check("nemo").verified[0]


@pytest.mark.usefixtures("cache_all_probes")
@pytest.mark.parametrize("change", ["version", "weights", "time", "failed check", "corrupt file"])
def test_cached_probe_is_not_reused_after_invalidation(pm, home, liam, ollama, monkeypatch, change):
    pm.apply_preset("reasoning", "liam")
    ollama.models["plain:latest"].renders_tools = False
    if change == "version":
        ollama.routes["/api/version"] = lambda _: Response({"version": "0.25.0"})
    elif change == "weights":
        ollama.models["plain:latest"].weights = "pulled again"
    elif change == "time":
        later = time.time() + 7200
        monkeypatch.setattr(time, "time", lambda: later)
    elif change == "failed check":
        assert not pm.check("liam").ok
    else:
        (home.path / ".profman/proofs.json").write_text("[")
    with assert_rejected("tools-dropped", home):
        pm.apply_preset("reasoning", "liam")


@pytest.mark.usefixtures("cache_all_probes")
def test_apply_of_captured_fleet_keeps_timeout_raised_for_cached_read_rate(pm, liam, monkeypatch):
    set_read_rate(monkeypatch, 25)
    pm.apply_preset("fast", "liam")
    pm.capture(output="fleet.toml")
    pm.apply_preset("reasoning", "liam")
    set_read_rate(monkeypatch, 10)
    pm.check("liam", fix=True)
    raised_timeout = pm.load("liam").routes["main"].timeout
    assert pm.apply("fleet.toml").speed[0].read_rate == 10
    assert pm.load("liam").routes["main"].timeout == raised_timeout
    assert pm.apply("fleet.toml", check=True).changes == []
