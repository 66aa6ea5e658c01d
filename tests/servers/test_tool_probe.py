"""Tests of `profman.servers.tool_probe`."""

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.server_checks import check_server


def test_check_accepts_server_that_counts_only_message_tokens(home, serve):
    def call_tool_if_forced(body):
        return (
            SimulatedOutput("", tool_calls=(("get_weather", "{}"),))
            if body.get("tool_choice")
            else SimulatedOutput()
        )

    assert check_server(
        home,
        serve,
        FakeOpenAiServer(
            SimulatedModel("m", num_ctx=65536, renders_tools=False, script=call_tool_if_forced)
        ),
    ).ok
