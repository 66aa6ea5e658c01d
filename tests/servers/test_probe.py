"""Tests of `profman.servers.probe`."""

import json
import time

import pytest

from profman.simulator import Response, SimulatedModel, SimulatedOutput, build_error_response
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.support import get_finding_codes


@pytest.fixture
def check_compatible_server(pm, home, serve):
    def run_check(*models, key="none", **server_options):
        server = serve(
            *models, make=FakeOpenAiServer, listed={"context_length": 131072}, **server_options
        )
        chat = server.routes["/v1/chat/completions"]

        def delay_chunks(request):
            response = chat(request)
            if response.status == 200:
                response.body = (time.sleep(0.003) or chunk for chunk in response.body)
            return response

        server.routes["/v1/chat/completions"] = delay_chunks
        home.create_local_profile("p", server.url, "m", env=f"K={key}", api_key="${K}")
        return pm.check("p")

    return run_check


def test_check_detects_thinking_without_opening_tag(check_compatible_server):
    turn = SimulatedOutput("Okay, the user wants a word. " * 20 + "\n</think>\nPONG")
    assert get_finding_codes(
        check_compatible_server(SimulatedModel("m", script=lambda _: turn))
    ) == ["think-tags"]


@pytest.mark.parametrize("supports_tool_choice", [True, False])
def test_check_accepts_tool_call_when_usage_omits_tool_tokens(
    check_compatible_server, supports_tool_choice
):
    def generate_output(body):
        call = SimulatedOutput("Let me look that up for you. " * 4, "Hm.", (("get_weather", "{}"),))
        return call if "weather" in body["messages"][-1]["content"] else SimulatedOutput()

    def reject_tool_choice(body):
        if "tool_choice" in body and not supports_tool_choice:
            return "tool_choice is unknown"
        return ""

    assert (
        get_finding_codes(
            check_compatible_server(
                SimulatedModel("m", renders_tools=False, script=generate_output),
                get_error=reject_tool_choice,
            )
        )
        == []
    )


@pytest.mark.parametrize(
    "body", [[{"id": "m"}], {"data": [{"id": "m"}, {"id": "x", "context_length": "128k"}]}]
)
def test_check_accepts_nonstandard_model_list(check_compatible_server, body):
    assert get_finding_codes(
        check_compatible_server(routes={"/v1/models": create_static_handler(body)})
    ) == ["window-unknown"]


def test_check_does_not_classify_error_by_model_name(check_compatible_server):
    routes = {
        "/v1/chat/completions": lambda _: build_error_response(
            500, "cannot load phi4-reasoning:14b"
        )
    }
    assert get_finding_codes(check_compatible_server(routes=routes)) == ["server-error"]


def test_check_redacts_json_escaped_api_key_in_error(check_compatible_server):
    key = "Zm9v/YmFy+c2VjcmV0"
    text = json.dumps({"msg": f"bad {key}"}).replace("/", "\\/")
    report = check_compatible_server(key=key, routes={"/v1/models": lambda _: Response(text, 401)})
    assert (get_finding_codes(report), "YmFy" in str(report.findings)) == (["key-rejected"], False)
