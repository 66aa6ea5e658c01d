"""Tests of `profman.evaluation.latency`."""

import json

import pytest

from profman.servers import read_rate_probe
from profman.simulator import SimulatedModel, build_stream_response
from tests.helpers.latency import SlowOllama, set_read_rate
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import MockOllama, OllamaModel
from tests.support import get_finding_codes


class CachingOllama(MockOllama):
    """Reports `cached_tokens` for its last `cache_size` prompts, with constant latency."""

    def __init__(self, cache_size):
        super().__init__(OllamaModel("m", num_ctx=65536))
        self.cache_size = cache_size
        self.prompts = []

    def build_chat_response(self, model, body, turn):
        *events, last, done = (
            line.decode().removeprefix("data: ").strip()
            for line in super().build_chat_response(model, body, turn).body
        )
        usage = json.loads(last)["usage"]
        is_cached = body["messages"] in self.prompts[: self.cache_size]
        self.prompts.insert(0, body["messages"])
        cached_tokens = usage["prompt_tokens"] - 1 if is_cached else 0
        usage["prompt_tokens_details"] = {"cached_tokens": cached_tokens}
        return build_stream_response([*events, {"choices": [], "usage": usage}, done])


@pytest.mark.parametrize("max_loaded", [1, 2])
def test_doctor_detects_mlx_eviction(pm, home, serve, max_loaded):
    start_ollama(
        home, serve, *(OllamaModel(name, is_mlx=True) for name in "ab"), max_loaded=max_loaded
    )
    pm.set_delegate("p", model="b")
    assert ("models-evict" in get_finding_codes(pm.doctor("p"))) == (max_loaded == 1)


@pytest.mark.parametrize(
    ("cache_size", "expected"),
    [(0, "the server has no prompt cache"), (1, "yes, 0 of"), (2, "no, 1,")],
)
def test_doctor_detects_prompt_cache_from_cached_tokens(
    pm, home, serve, monkeypatch, cache_size, expected
):
    monkeypatch.setattr(read_rate_probe, "_compute_read_rate", lambda *_: 400)
    home.create_local_profile("p", serve(cache_size, make=CachingOllama).url, "m")
    step = next(step for step in pm.doctor("p").steps if "prompt cache" in step.question)
    assert step.detail.startswith(expected)


def test_doctor_detects_prompt_cache_eviction_by_title_generation(
    cli, pm, home, serve, monkeypatch
):
    set_read_rate(monkeypatch, 400)
    home.create_local_profile(
        "p", serve(SimulatedModel("m", num_ctx=65536), make=SlowOllama).url, "m"
    )
    fix = next(finding.fix for finding in pm.doctor("p").findings if finding.code == "cache-lost")
    assert fix in cli("doctor", "p").out
    assert cli(*fix.split()[1:]).code == 0
    assert "cache-lost" not in get_finding_codes(pm.doctor("p"))


@pytest.mark.parametrize("has_enough_memory", [True, False])
def test_doctor_detects_models_that_evict_each_other(pm, liam, ollama, has_enough_memory):
    pm.set_delegate("liam", model="roomy")
    chat = ollama.handle_chat
    if not has_enough_memory:
        ollama.routes["/v1/chat/completions"] = lambda request: (
            ollama.loaded.clear() or chat(request)
        )
    assert ("models-evict" in get_finding_codes(pm.doctor("liam"))) != has_enough_memory
