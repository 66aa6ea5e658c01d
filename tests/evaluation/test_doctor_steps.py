"""Tests of `profman.evaluation.doctor_steps`."""

from contextlib import closing

import pytest

from profman.evaluation.doctor_steps import ModelSteps
from profman.pipeline.context import Context, Options
from profman.simulator import SimulatedModel, SimulatedOutput


@pytest.fixture
def context(home):
    with closing(Context(Options(home.path))) as context:
        yield context


@pytest.fixture
def create_steps(context, home, serve):
    def create_steps_for_turn(turn):
        server = serve(SimulatedModel("m", num_ctx=65536, script=lambda _: turn))
        home.create_local_profile("p", server.url, "m")
        return ModelSteps(context.servers, context.root.read_profile("p"))

    return create_steps_for_turn


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (SimulatedOutput("Paris", "Easy."), "in the reasoning field"),
        (SimulatedOutput("<think>Easy.</think>Paris"), "in tags inside the answer"),
    ],
)
def test_locate_thinking_distinguishes_field_from_tags(create_steps, turn, expected):
    assert create_steps(turn).locate_thinking() == (expected, [])


def test_check_tool_use_warns_of_answer_without_tool_call(create_steps):
    detail, (finding,) = create_steps(SimulatedOutput("It is backordered.")).check_tool_use()
    assert "without calling a tool" in detail
    assert finding.code == "tool-use-poor"
