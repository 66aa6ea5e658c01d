"""Tests of `profman.servers.kinds.lmstudio`."""

from dataclasses import replace

import pytest

from profman.simulator import Response, build_error_response
from tests import fake_servers
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.server_checks import assert_first_findings, check_server
from tests.mock_lmstudio import MockLmStudio
from tests.support import assert_rejected, get_finding_codes, get_finding_text, list_chat_requests

TUNING = {
    "eval_batch_size": 256,
    "flash_attention": False,
    "num_experts": 4,
    "offload_kv_cache_to_gpu": False,
}


class ReloadableLmStudio(FakeOpenAiServer):
    def __init__(self, max_fitting_context=2**20):
        super().__init__(listed={"owned_by": "organization_owner"})
        self.context_length, self.max_fitting_context = 4096, max_fitting_context
        self.routes |= {
            "/api/v1/models": self.list_models,
            "/api/v1/models/unload": lambda _: self.load_model(0),
            "/api/v1/models/load": lambda request: self.load_model(request.body["context_length"]),
        }

    def list_models(self, _):
        instances = []
        if self.context_length:
            instances.append({"id": "m", "config": {"context_length": self.context_length}})
        model = {"key": "m", "type": "llm", "max_context_length": 131072}
        return Response({"models": [model | {"loaded_instances": instances}]})

    def load_model(self, context_length):
        if context_length > self.max_fitting_context:
            return build_error_response(500, "Out of memory")
        self.context_length = context_length
        return Response({"status": "loaded"})


@pytest.mark.parametrize(
    ("name", "instance_id"), [("m", "m"), ("m@q8_0", "m@q8_0"), ("m@q4_k_m", "m")]
)
def test_lmstudio_reload_keeps_model_variant_and_tuning(pm, home, serve, name, instance_id):
    server = serve({instance_id: TUNING | {"context_length": 4096}}, make=MockLmStudio)
    home.create_local_profile("p", server.url, name)
    assert get_finding_codes(pm.apply_preset("reasoning", "p")) == []
    assert server.instances == {instance_id: TUNING | {"context_length": 65536}}


def test_lmstudio_rollback_keeps_tuning(pm, home, serve):
    instances = {"m": TUNING | {"context_length": 4096}}
    server = serve(instances, max_fitting_context=8192, make=MockLmStudio)
    home.create_local_profile("p", server.url, "m")
    with assert_rejected("out-of-memory", home):
        pm.apply_preset("reasoning", "p")
    assert server.instances == instances


def test_check_sends_no_chat_request_for_unloaded_lmstudio_variant(pm, home, serve):
    server = serve({"m": {"context_length": 65536}}, make=MockLmStudio)
    home.create_local_profile("p", server.url, "m@q8_0")
    assert "the model is not loaded" in get_finding_text(pm.check("p"), "not-checked")
    assert list_chat_requests(server) == []


@pytest.mark.parametrize("model_type", ["decision", "speech"])
def test_create_rejects_lmstudio_non_chat_model(pm, home, serve, model_type):
    server = serve({}, model_type, make=MockLmStudio)
    with assert_rejected("model-embedding", home):
        pm.create("p", model="m", base_url=server.url)


def test_preset_reloads_model_at_required_context_length(pm, home, serve):
    home.create_local_profile("p", (server := serve(make=ReloadableLmStudio)).url, "m")
    assert replace(pm, dry_run=True).apply_preset("reasoning", "p").ok
    assert server.context_length == 4096
    result = pm.apply_preset("reasoning", "p")
    assert (server.context_length, result.models, get_finding_codes(result)) == (65536, [], [])
    assert "until it is unloaded" in get_finding_text(result, "model-derived")
    server.context_length = 4096
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert server.context_length == 65536


def test_preset_restores_context_length_if_reload_runs_out_of_memory(pm, home, serve):
    home.create_local_profile(
        "p", (server := serve(make=ReloadableLmStudio, max_fitting_context=32768)).url, "m"
    )
    with assert_rejected("out-of-memory", home):
        pm.apply_preset("reasoning", "p")
    assert server.context_length == 4096


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (fake_servers.create_lm_studio, [], ""),
        (lambda: fake_servers.create_lm_studio(32768), ["window-too-small"], "--fix"),
        (lambda: fake_servers.create_lm_studio(model_type="embedding"), ["model-embedding"], ""),
    ],
)
def test_check_reports_expected_findings_for_each_lmstudio_configuration(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)


def test_check_warns_that_lmstudio_provider_forces_reload(home, serve):
    result = check_server(home, serve, fake_servers.create_lm_studio(32768), provider="lmstudio")
    assert get_finding_codes(result) == ["lmstudio-reload"]
    assert "lmstudio_load_mode jit" in get_finding_text(result, "lmstudio-reload")
