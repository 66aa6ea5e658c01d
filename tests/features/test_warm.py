"""Tests of `profman.features.warm`."""

from pathlib import Path

import pytest

from profman import Profman, ProfmanError
from profman.facts import Reply
from profman.formats.thinking import split_reply
from profman.servers import warmup
from profman.simulator import SimulatedModel, SimulatedOutput
from tests.helpers.latency import set_read_rate
from tests.helpers.sessions import DEFAULT_TOOLS, build_tools, record_session
from tests.support import get_finding_codes, get_finding_text, list_chat_requests


def create_used_profile(home, name, url, model, **options):
    directory = home.create_local_profile(name, url, model, **options)
    record_session(directory, model=model, cwd=str(Path.cwd().resolve()))


def test_warm_ends_with_prefix_and_route_fields_and_changes_no_file(pm, home, ollama):
    create_used_profile(
        home, "p", ollama.url, "roomy", extra={"agent": {"reasoning_effort": "low"}}
    )
    snapshot = home.take_snapshot()
    result = pm.warm("p")
    first, repeated = list_chat_requests(ollama)[-2:]
    assert first["tools"] == repeated["tools"] == build_tools(*DEFAULT_TOOLS)
    assert first["messages"][0] == repeated["messages"][0]
    assert first["messages"][1] != repeated["messages"][1]
    assert (first["reasoning_effort"], first["max_tokens"]) == ("low", 1)
    assert result.prompt_tokens == result.profiles[0].prompt_tokens > 0
    assert home.take_snapshot() == snapshot


def test_second_warm_sends_nothing_that_would_evict_prefix(pm, home, ollama):
    create_used_profile(home, "p", ollama.url, "roomy")
    pm.warm("p")
    ollama.requests.clear()
    pm.warm("p")
    assert [len(body["tools"]) for body in list_chat_requests(ollama)] == [4, 4]


def test_progress_has_remaining_time(home, ollama, monkeypatch):
    set_read_rate(monkeypatch, 0.5)
    create_used_profile(home, "p", ollama.url, "roomy")
    stages = []
    Profman(home.path, progress=stages.append).warm("p")
    assert any(stage.startswith("Reading") and "minutes left" in stage for stage in stages)


def test_cache_miss_is_error(pm, home, ollama, monkeypatch):
    slow_reply = Reply(split_reply(""), prompt_tokens=3000, first_token_seconds=300)
    monkeypatch.setattr(warmup, "send_prefix", lambda *_: slow_reply)
    create_used_profile(home, "p", ollama.url, "roomy")
    result = pm.warm("p")
    assert get_finding_codes(result, "error") == ["cache-lost"]
    assert result.profiles[0].cached is False


def test_hosted_models_get_no_request(pm, home, serve):
    server = serve(SimulatedModel("big:cloud"))
    create_used_profile(home, "cloud", server.url, "big:cloud")
    config = {"model": {"default": "a/b", "provider": "openrouter"}}
    home.create_profile("hosted", config, "OPENROUTER_API_KEY=sk-or-made-up-0123456789\n")
    result = pm.warm(["cloud", "hosted"])
    assert (result.profiles, get_finding_codes(result)) == ([], ["not-warmed"] * 2)
    assert not any(request.body for request in server.requests)


def test_second_profile_does_not_evict_first_from_single_cache(pm, home, ollama):
    for name, model in (("a", "roomy"), ("b", "roomy"), ("c", "plain")):
        create_used_profile(home, name, ollama.url, model)
    result = pm.warm(["a", "b", "c"])
    assert [warmed.name for warmed in result.profiles] == ["a", "c"]
    assert "now that of a" in get_finding_text(result, "not-warmed")
    assert set(ollama.loaded) == {"roomy", "plain"}


def test_model_that_server_unloads_for_next_is_reported(pm, home, ollama):
    def unload_first_model(body):
        ollama.loaded.pop("roomy", None)
        return SimulatedOutput()

    ollama.models["plain:latest"].script = unload_first_model
    create_used_profile(home, "a", ollama.url, "roomy")
    create_used_profile(home, "b", ollama.url, "plain")
    result = pm.warm(["a", "b"])
    assert "unloaded roomy" in get_finding_text(result, "models-evict")
    assert result.profiles[0].cached is False


def test_error_of_one_profile_does_not_stop_others(pm, home, ollama):
    create_used_profile(home, "a", ollama.url, "absent")
    create_used_profile(home, "b", ollama.url, "roomy")
    result = pm.warm(["a", "b"])
    assert get_finding_codes(result, "error") == ["model-missing"]
    assert [warmed.name for warmed in result.profiles] == ["b"]


def test_standalone_profile_warms_persona_with_keep_alive(pm, home, ollama):
    home.create_local_profile("p", ollama.url, "roomy", files={"SOUL.md": "Be kind.\n"})
    pm.set_route("p", runtime="standalone", keep_alive="2h")
    assert pm.warm("p").profiles[0].origin == "persona"
    assert list_chat_requests(ollama)[-1]["messages"][0]["content"] == "Be kind."
    native_bodies = [sent.body for sent in ollama.requests if sent.path == "/api/generate"]
    assert native_bodies[-1]["keep_alive"] == "2h"


@pytest.mark.parametrize("options", [{"directory": "absent"}, {"interface": "web"}])
def test_invalid_argument_is_rejected_before_any_request(pm, liam, ollama, options):
    with pytest.raises(ProfmanError) as failure:
        pm.warm("liam", **options)
    assert (failure.value.code, ollama.requests) == ("value-invalid", [])
