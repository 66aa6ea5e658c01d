"""Tests of `profman.servers.kinds.proxied_ollama`."""

import pytest

from profman.servers.kinds.proxied_ollama import ProxiedOllama
from profman.simulator import Response, SimulatedModel, Simulator
from tests.support import assert_rejected


def test_describe_model_accepts_implicit_tag_and_cloud_name(connect_server):
    server = connect_server(ProxiedOllama, Simulator(SimulatedModel("m")))
    assert not server.describe_model("m").can_extend_context_length
    assert server.describe_model("big:cloud").is_remote
    with assert_rejected("model-missing"):
        server.describe_model("absent")


@pytest.mark.parametrize(
    ("served_length", "expected"),
    [(4096, 4096), (40960, 40960), (65536, None), (0, None)],
    ids=["default", "larger", "sufficient", "nothing rendered"],
)
def test_measure_context_length_bisects_rendered_prompts(connect_server, served_length, expected):
    def render_prompt(request):
        content = request.body["messages"][0]["content"]
        prompt = content if len(content.split()) < served_length else ""
        return Response({"_debug_info": {"rendered_template": prompt}})

    simulator = Simulator(SimulatedModel("m"))
    simulator.routes["/v1/chat/completions"] = render_prompt
    server = connect_server(ProxiedOllama, simulator)
    assert server.measure_context_length(server.describe_model("m"), 64000, 30) == expected
