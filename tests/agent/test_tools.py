"""Tests of `profman.agent.tools`."""

from profman.simulator import SimulatedOutput
from tests.helpers.scripted_models import serve_scripted_model
from tests.support import assert_rejected


def test_ask_rejects_async_tool(pm, home, serve):
    async def get_stock() -> int:
        return 1

    serve_scripted_model(home, serve, SimulatedOutput())
    with assert_rejected("usage"):
        pm.ask("p", "Go", tools=[get_stock])
