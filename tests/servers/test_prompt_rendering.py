"""Tests of `profman.servers.prompt_rendering`."""

import pytest

from profman.simulator import SimulatedModel, build_error_response
from tests.fake_servers import FakeOpenAiServer
from tests.support import get_finding_codes, list_chat_requests

RENDER_FIELD = "_debug_render_only"


def list_tool_requests(server):
    return [body for body in list_chat_requests(server) if "tools" in body]


def test_check_evaluates_no_tool_definition_on_ollama(pm, home, serve):
    server = serve(SimulatedModel("m", num_ctx=65536))
    home.create_local_profile("p", server.url, "m")
    assert "receives tools" in pm.check("p").verified[0]
    assert [RENDER_FIELD in body for body in list_tool_requests(server)] == [True]


@pytest.mark.parametrize("rejects_field", [False, True])
@pytest.mark.parametrize("renders_tools", [False, True])
def test_check_counts_tokens_if_ollama_does_not_render(
    pm, home, serve, rejects_field, renders_tools
):
    server = serve(SimulatedModel("m", num_ctx=65536, renders_tools=renders_tools))

    def handle_chat_without_rendering(request):
        if request.body.pop(RENDER_FIELD, False) and rejects_field:
            return build_error_response(400, "unknown field")
        return server.handle_chat(request)

    server.routes["/v1/chat/completions"] = handle_chat_without_rendering
    home.create_local_profile("p", server.url, "m")
    expected_codes = [] if renders_tools else ["tools-dropped"]
    assert get_finding_codes(pm.check("p"), "error") == expected_codes


def test_check_sends_no_render_field_to_other_servers(pm, home, serve):
    server = serve(SimulatedModel("m", num_ctx=65536), make=FakeOpenAiServer)
    home.create_local_profile("p", server.url, "m")
    pm.check("p")
    assert [RENDER_FIELD in body for body in list_tool_requests(server)] == [False]
