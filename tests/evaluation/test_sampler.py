"""Tests of `profman.evaluation.sampler`."""

from contextlib import closing

import pytest

from profman.agent.runner import Runner
from profman.evaluation.sampler import build_task_tools, run_sample
from profman.evaluation.tasks import Task
from profman.hermes.route import MAIN
from profman.pipeline.context import Context, Options
from profman.simulator import SimulatedOutput
from tests.helpers.scripted_models import serve_scripted_model


@pytest.fixture
def context(home):
    with closing(Context(Options(home.path))) as context:
        yield context


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (SimulatedOutput("Paris"), "passed"),
        (SimulatedOutput("Rome"), "wrong"),
        (SimulatedOutput("", "Paris"), "blank"),
        (SimulatedOutput("Paris", finish_reason="length"), "ran out"),
    ],
)
def test_run_sample_classifies_reply(context, home, serve, turn, expected):
    serve_scripted_model(home, serve, turn)
    runner = Runner(context.servers, context.root.read_profile("p").routes[MAIN])
    assert run_sample(runner, Task("Capital of France?", expect="Paris"), 100).outcome == expected


def test_build_task_tools_replaces_similar_standard_tool_with_one_stub(context):
    assert "read_file" in [tool.name for tool in build_task_tools([], context.root)]
    names = [
        tool.name
        for tool in build_task_tools([Task("Read.", calls="read_files")] * 2, context.root)
    ]
    assert names.count("read_files") == 1
    assert "read_file" not in names
