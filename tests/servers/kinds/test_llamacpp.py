"""Tests of `profman.servers.kinds.llamacpp`."""

import pytest

from tests import fake_servers
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.server_checks import assert_first_findings, check_server
from tests.mock_llamacpp import MockRouter
from tests.support import (
    assert_rejected,
    create_replay_handler,
    get_finding_codes,
    get_finding_text,
    list_chat_requests,
)


@pytest.mark.usefixtures("old_hermes")
def test_llamacpp_provider_defaults_to_port_9931(offline):
    offline.create("p", provider="llama.cpp", model="m")
    assert offline.load("p").routes["main"].base_url == "http://localhost:9931/v1"


@pytest.mark.parametrize(
    ("max_context_length", "code"), [(8192, "model-too-small"), (131072, "window-too-small")]
)
def test_router_context_length_is_verified_after_load(pm, home, serve, max_context_length, code):
    server = serve(8192, max_context_length, make=MockRouter)
    home.create_local_profile("p", server.url, "m")
    assert "8,192" in get_finding_text(pm.check("p"), code)
    server.is_loaded = False
    with assert_rejected(code, home):
        pm.apply_preset("reasoning", "p")


def test_check_reports_projector_file_on_router(pm, home, serve):
    home.create_local_profile(
        "p", serve(65536, name="mmproj-F16", make=MockRouter).url, "mmproj-F16"
    )
    assert "projector" in get_finding_text(pm.check("p"), "model-embedding")


def test_models_reads_router_context_length_without_load(pm, serve):
    routes = {
        "/v1/models": create_replay_handler("llamacpp-router-models.http"),
        "/props": create_replay_handler("llamacpp-router-props"),
    }
    server = serve(make=FakeOpenAiServer, routes=routes)
    assert {row.name: row.served for row in pm.models(server.url).models}["big"] == 65536
    assert list_chat_requests(server) == []


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (fake_servers.create_llama_cpp, [], ""),
        (
            lambda: fake_servers.create_recorded_llama_cpp("llamacpp-v1-models", "llamacpp-props"),
            ["model-too-small"],
            "standalone",
        ),
        (
            lambda: fake_servers.create_recorded_llama_cpp(
                "llamacpp-v1-models", "llamacpp-error-missing-key"
            ),
            ["key-rejected"],
            "",
        ),
        (
            lambda: fake_servers.create_recorded_llama_cpp(
                "llamacpp-v1-models-while-loading", "llamacpp-props"
            ),
            ["server-busy"],
            "loading",
        ),
        (
            lambda: fake_servers.create_recorded_llama_cpp(
                "llamacpp-router-v1-models-unloaded", "llamacpp-router-props"
            ),
            ["model-missing"],
            "smol-long",
        ),
    ],
)
def test_check_reports_expected_findings_for_each_llamacpp_configuration(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)


def test_preset_uses_template_switch_if_server_ignores_effort(home, serve, pm):
    assert get_finding_codes(
        check_server(
            home,
            serve,
            fake_servers.create_llama_cpp(),
            extra={"agent": {"reasoning_effort": "high"}},
        )
    ) == ["effort-ignored"]
    pm.unset_config("p", "agent.reasoning_effort")
    assert "ignores it" in get_finding_text(
        pm.apply_preset("reasoning-deep", "p"), "intent-not-carried"
    )
    pm.apply_preset("fast", "p")
    route = pm.load("p").routes["main"]
    assert route.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert route.effort is None
