"""Tests of `profman.servers.kinds.vllm`."""

import pytest

from tests import fake_servers
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.server_checks import assert_first_findings, check_server
from tests.support import create_replay_handler, get_finding_codes

CHAT_PATH = "/v1/chat/completions"


def replay_vllm_chat(request):
    body = request.body
    if body.get("tools"):
        return create_replay_handler("vllm-chat-tools-no-parser.http")(request)
    max_tokens = body.get("max_tokens", 0)
    if max_tokens == 1:
        name = "1tok"
    elif max_tokens > 65536:
        name = "budget-70000"
    else:
        name = "budget-65536"
    return create_replay_handler(f"vllm-chat-{name}.http")(request)


@pytest.mark.usefixtures("old_hermes")
@pytest.mark.parametrize("max_tokens", [60_000, 65_536, None, 70_000])
def test_check_accepts_max_tokens_up_to_context_length(pm, home, serve, max_tokens):
    routes = {"/v1/models": create_replay_handler("vllm-models.http"), CHAT_PATH: replay_vllm_chat}
    url = serve(make=FakeOpenAiServer, routes=routes).url
    home.create_local_profile("p", url, "smol", max_tokens=max_tokens, context_length=65536)
    result = pm.check("p")
    assert get_finding_codes(result) == [
        "budget-too-large" if max_tokens == 70_000 else "tools-refused"
    ]


@pytest.mark.usefixtures("old_hermes")
def test_check_reports_max_tokens_rejected_by_older_vllm(pm, home, serve):
    home.create_local_profile(
        "p", serve(make=lambda: fake_servers.create_vllm(65536)).url, "m", max_tokens=60_000
    )
    assert get_finding_codes(pm.check("p"), "error") == ["budget-too-large"]


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (fake_servers.create_vllm, [], ""),
        (lambda: fake_servers.create_vllm(32768), ["window-too-small"], "--max-model-len 65536"),
        (
            lambda: fake_servers.create_vllm(tools=False),
            ["tools-refused"],
            "--enable-auto-tool-choice",
        ),
    ],
)
def test_check_reports_expected_findings_for_each_vllm_configuration(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)


@pytest.mark.usefixtures("old_hermes")
def test_preset_lowers_default_max_tokens_that_exceeds_context(home, serve, pm):
    assert get_finding_codes(
        check_server(home, serve, fake_servers.create_vllm(65536), max_tokens=None)
    ) == ["budget-too-large"]
    assert pm.apply_preset("reasoning", "p").ok
    assert home.read_config("p")["model"]["max_tokens"] == 4096
