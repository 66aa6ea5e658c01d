"""Tests of `profman.servers.kinds.ollama`."""

import pytest

from profman.simulator import SimulatedModel, Simulator, build_error_response
from tests.fake_servers import create_static_handler
from tests.helpers.server_checks import check_server, start_ollama
from tests.mock_ollama import OllamaModel
from tests.support import (
    create_replay_handler,
    get_finding_codes,
    get_finding_text,
    list_chat_requests,
)

CHAT_PATH = "/v1/chat/completions"
GIB = 2**30


def test_served_context_length_is_read_without_load(pm, home, serve):
    server = start_ollama(home, serve, OllamaModel("m"), context_variable=98304)
    assert [row.served for row in pm.models(server.url).models] == [98304]
    assert list_chat_requests(server) == []
    assert "Hermes will assume a context length of 131,072" in get_finding_text(
        pm.check("p"), "window-too-small"
    )
    assert pm.apply_preset("reasoning", "p").models == []
    assert pm.load("p").routes["main"].context == 98304


@pytest.mark.parametrize(("version", "expected"), [("0.34.9", ["field-ignored"]), ("0.35.0", [])])
def test_keep_alive_is_reported_as_ignored_only_on_older_version(
    pm, home, serve, version, expected
):
    start_ollama(home, serve, OllamaModel("m", num_ctx=65536), version=version)
    pm.set_route("p", temperature=0.5)
    assert (
        get_finding_codes(pm.set_config("p", "providers.profman.extra_body.keep_alive", "1h"))
        == expected
    )


@pytest.mark.parametrize(("version", "expected"), [("0.40.13", 0.9), ("0.40.14", None)])
def test_model_top_p_is_copied_only_if_server_resets_it(pm, home, serve, version, expected):
    start_ollama(
        home, serve, OllamaModel("m", num_ctx=65536, parameters={"top_p": 0.9}), version=version
    )
    pm.apply_preset("reasoning", "p")
    assert pm.load("p").routes["main"].body.get("top_p") == expected


@pytest.mark.parametrize("architecture", ["gemma4", "nemotron_h_moe"])
def test_derived_model_with_added_renderer_is_not_stale(pm, home, serve, architecture):
    base = OllamaModel("m", architecture=architecture, stop="<end>")
    server = start_ollama(home, serve, base, OllamaModel("other", num_ctx=65536))
    assert get_finding_codes(pm.apply_preset("reasoning", "p")) == []
    assert server.get_model("m-ctx64k").renderer == architecture
    assert pm.apply_preset("reasoning", "p").models == []
    pm.set_route("p", model="other")
    assert [model.name for model in pm.prune_models(server.url).models] == ["m-ctx64k"]


def test_derived_model_is_stale_if_base_gets_another_renderer(pm, home, serve):
    server = start_ollama(home, serve, OllamaModel("m", architecture="gemma4"))
    pm.apply_preset("reasoning", "p")
    server.get_model("m").renderer = "gemma4-large"
    assert get_finding_codes(pm.check("p")) == ["derived-stale"]


def test_ollama_model_without_weights_is_reported_as_projector(pm, home, serve):
    server = start_ollama(home, serve, OllamaModel("m"))
    server.routes["/api/show"] = create_static_handler({"error": "model 'm' not found"}, 404)
    assert "projector" in get_finding_text(pm.check("p"), "model-embedding")


@pytest.mark.parametrize(
    "message",
    [
        "model requires 40.1 GiB but only 21.3 GiB are available (after 512 MiB overhead)",
        "[METAL] Command buffer execution failed: Insufficient Memory",
        "[metal::malloc] Resource limit (499000) exceeded.",
    ],
)
def test_out_of_memory_advice_for_mlx_model_omits_kv_cache_type(pm, home, serve, message):
    server = start_ollama(home, serve, OllamaModel("m", is_mlx=True))
    server.routes[CHAT_PATH] = lambda _: build_error_response(500, message)
    text = get_finding_text(pm.check("p"), "out-of-memory")
    assert "smaller model" in text
    assert "OLLAMA_KV_CACHE_TYPE" not in text


def test_check_ignores_gpu_offload_of_other_runner_for_mlx_model(pm, home, serve):
    server = start_ollama(home, serve, OllamaModel("a", is_mlx=True))
    other_runner = {"name": "b", "size": 20 * GIB, "size_vram": 10 * GIB}
    server.routes["/api/ps"] = create_static_handler({"models": [other_runner]})
    assert get_finding_codes(pm.check("p")) == []


@pytest.mark.parametrize(
    ("capability", "cpu_bytes", "expected"),
    [("vision", GIB, []), ("vision", 8 * GIB, ["gpu-spill"]), ("insert", GIB, ["gpu-spill"])],
)
def test_projector_on_cpu_is_not_reported_as_partial_gpu_offload(
    pm, home, serve, capability, cpu_bytes, expected
):
    memory = {"size": 20 * GIB, "size_vram": 20 * GIB - cpu_bytes}
    capabilities = ("completion", "tools", capability)
    start_ollama(
        home, serve, OllamaModel("m", num_ctx=65536, capabilities=capabilities, ps_fields=memory)
    )
    assert get_finding_codes(pm.check("p")) == expected


def test_set_config_warns_of_field_that_ollama_ignores(pm, liam):
    pm.set_route("liam", temperature=0.6)
    result = pm.set_config("liam", "providers.profman.extra_body.top_k", 20)
    assert "Ollama ignores top_k" in get_finding_text(result, "field-ignored")
    assert get_finding_codes(pm.check("liam", fix=True)) == []


def test_out_of_memory_advice_includes_kv_cache_type(pm, home, liam, ollama):
    error_message = "model requires more system memory (48.2 GiB) than is available (23.1 GiB)"
    ollama.routes[CHAT_PATH] = lambda _: build_error_response(500, error_message)
    assert "OLLAMA_KV_CACHE_TYPE" in get_finding_text(pm.check("liam"), "out-of-memory")


def test_check_verifies_model_from_recorded_responses(home, serve):
    server = Simulator(SimulatedModel("smol-think", num_ctx=65536))
    server.routes |= {
        "/api/tags": create_replay_handler("ollama-tags-with-remote-stub-and-embedding"),
        "/v1/models": create_replay_handler("ollama-v1-models"),
        "/api/show": create_replay_handler("ollama-show-smol-think"),
        "/api/ps": create_replay_handler("ollama-ps-after-loading-smol-think-lists-sibling-name"),
    }
    assert check_server(home, serve, server, "Smol-Think").verified == [
        "Smol-Think: serves 65,536 tokens, receives tools, answers"
    ]
