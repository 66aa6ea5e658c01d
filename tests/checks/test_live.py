"""Tests of `profman.checks.live`."""

import time

import pytest

from profman.simulator import SimulatedModel, SimulatedOutput, Simulator
from tests import fake_servers
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.helpers.server_checks import assert_first_findings, check_server
from tests.helpers.teams import install_plugin
from tests.support import get_finding_codes, get_finding_text, list_chat_requests


def create_scripted_server(turn, **model_options):
    return Simulator(SimulatedModel("m", num_ctx=65536, script=lambda _: turn, **model_options))


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (FakeOpenAiServer, [], ""),
        (
            lambda: FakeOpenAiServer(
                routes={"/v1/models": create_static_handler("not found", 404)}
            ),
            [],
            "",
        ),
        (lambda: FakeOpenAiServer(SimulatedModel("m", renders_tools=False)), ["tools-dropped"], ""),
        (
            lambda: create_scripted_server(SimulatedOutput("", "Hmm", finish_reason="length")),
            ["budget-spent"],
            "--max-tokens 4096",
        ),
        (lambda: create_scripted_server(SimulatedOutput("", "Hmm")), ["no-answer"], "cannot help"),
        (lambda: create_scripted_server(SimulatedOutput("")), ["no-answer"], "empty"),
        (
            lambda: create_scripted_server(SimulatedOutput("<think>Hmm</think>PONG")),
            ["think-tags"],
            "PARSER",
        ),
        (
            lambda: create_scripted_server(SimulatedOutput("<think>Hmm", finish_reason="length")),
            ["think-tags", "budget-spent"],
            "",
        ),
        (
            lambda: create_scripted_server(
                SimulatedOutput("Any rambling answer is fine", finish_reason="length")
            ),
            [],
            "",
        ),
        (
            lambda: create_scripted_server(SimulatedOutput(), capabilities=("embedding",)),
            ["model-embedding"],
            "",
        ),
        (
            lambda: create_scripted_server(SimulatedOutput(), max_context_length=32768),
            ["model-too-small"],
            "64,000",
        ),
        (lambda: Simulator(SimulatedModel("m")), ["window-too-small"], "4,096"),
    ],
)
def test_check_reports_expected_findings_for_each_server_response(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)


@pytest.mark.parametrize(
    ("server", "model"),
    [
        (fake_servers.create_litellm, "m"),
        (lambda: fake_servers.create_lm_studio(None), "m"),
        (Simulator, "big:120b-cloud"),
    ],
    ids=["LiteLLM", "LM Studio, not loaded", "Ollama cloud"],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_sends_no_chat_request_if_it_may_be_billed_or_evict_model(home, serve, server, model):
    server = server()
    result = check_server(home, serve, server, model)
    assert (
        get_finding_codes(result),
        get_finding_codes(result, "note"),
        list_chat_requests(server),
    ) == ([], ["compression-too-late", "not-checked"], [])
    assert not {"/health", "/api/show"} & {request.path for request in server.requests}


def test_check_warns_of_slow_load_and_preset_raises_timeout(home, serve, pm):
    slow_server = Simulator(
        SimulatedModel(
            "m",
            num_ctx=65536,
            script=lambda body: time.sleep(1.1 * ("tools" not in body)) or SimulatedOutput(),
        )
    )
    assert get_finding_codes(
        check_server(
            home, serve, slow_server, extra={"providers": {"custom": {"stale_timeout_seconds": 2}}}
        )
    ) in (
        ["load-slow"],
        ["wait-too-short"],
    )
    assert get_finding_codes(pm.apply_preset("reasoning", "p")) == []
    assert pm.load("p").routes["main"].timeout == 300


def test_check_reports_partial_gpu_offload(home, serve):
    server = create_scripted_server(SimulatedOutput())
    server.routes["/api/ps"] = create_static_handler(
        {"models": [{"name": "m:latest", "context_length": 65536, "size": 100, "size_vram": 60}]}
    )
    assert "60%" in get_finding_text(check_server(home, serve, server), "gpu-spill")


def test_check_fix_recreates_derived_model_after_base_changes(pm, ollama):
    pm.create("p", runtime="hermes", preset="reasoning", model="thinker:30b")
    ollama.models["thinker:30b"].weights = "newer"
    assert get_finding_codes(pm.check("p")) == ["derived-stale"]
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert ollama.models[pm.load("p").routes["main"].model].weights == "newer"


@pytest.mark.parametrize("section", ["alias", "fallback", "option"])
@pytest.mark.usefixtures("later_hermes")
def test_check_finds_missing_alternative_model(pm, home, ollama, section):
    route = {"model": "absent", "provider": "custom", "base_url": ollama.url}
    option = {"name": "a", "description": "A.", **route}
    model_map = {"backend": "model_map", "backends": {"model_map": {"options": [option]}}}
    extra = {
        "alias": {"model_aliases": {"a": route}},
        "fallback": {"delegation": {"fallback_providers": [route]}},
        "option": {"delegation": model_map},
    }
    home.create_local_profile("p", ollama.url, "roomy", extra=extra[section])
    install_plugin(home, "p")
    assert get_finding_codes(pm.check("p")) == ["model-missing"]


def test_fallback_max_tokens_is_checked_against_served_context_length(pm, home, serve):
    server = serve(SimulatedModel("m", num_ctx=65536), SimulatedModel("spare", num_ctx=65536))
    home.create_local_profile("p", server.url, "m")
    result = pm.add_fallback("p", model="spare", max_tokens=100_000)
    for report in (result, pm.check("p")):
        assert "context length of 65,536" in get_finding_text(report, "budget-too-large")
    result = pm.add_fallback("p", model="spare", max_tokens=4096)
    assert "budget-too-large" not in get_finding_codes(result)
