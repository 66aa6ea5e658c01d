"""Tests of `profman.evaluation.doctor`."""

from dataclasses import replace

import pytest

from profman import Interrupted
from profman.simulator import SimulatedModel, SimulatedOutput, Simulator
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.interrupts import create_interrupting_callback
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import OllamaModel
from tests.support import get_finding_text


def solve_tool_task(body):
    """Return the next correct turn of the two-step tool task, or a short answer with thinking."""
    results = [message for message in body["messages"] if message["role"] == "tool"]
    if "order" not in body["messages"][0]["content"] or not body.get("tools"):
        return SimulatedOutput("Paris", "Easy.")
    steps = [("find_order", '{"customer": "Ada"}'), ("order_status", '{"order_number": 7419}')]
    return (
        SimulatedOutput("", "Next.", (steps[len(results)],))
        if len(results) < 2
        else SimulatedOutput("It is backordered.")
    )


def test_doctor_attributes_dropped_thinking_to_ollama(pm, home, serve):
    fields = {"template_source": "gguf_chat_template"}
    start_ollama(home, serve, OllamaModel("m", num_ctx=65536, show_fields=fields))
    assert "Ollama does not pass previous thinking" in get_finding_text(
        pm.doctor("p"), "thinking-dropped"
    )


@pytest.mark.parametrize(
    ("model_options", "cause"),
    [
        ({}, ""),
        (
            {"script": lambda _: SimulatedOutput("Paris", "Long.", completion_tokens=600)},
            "budget-spent",
        ),
        (
            {"script": lambda _: SimulatedOutput("", "Endless.", completion_tokens=10**6)},
            "no-answer",
        ),
        ({"script": lambda _: SimulatedOutput("", "Paris.")}, "no-answer"),
        (
            {"script": lambda _: SimulatedOutput("Paris is", completion_tokens=600)},
            "answer-truncated",
        ),
        (
            {"script": lambda _: SimulatedOutput("Thinking process:\nHm.\n\nParis.")},
            "thinking-leak",
        ),
        ({"script": lambda _: SimulatedOutput("<think>Hm.</think>Paris")}, "think-tags"),
        ({"script": lambda _: SimulatedOutput("It has shipped.")}, "tool-use-poor"),
        ({"renders_tools": False}, "tools-dropped"),
        ({"num_ctx": None}, "window-too-small"),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_doctor_reports_cause_for_each_model_failure(cli, home, serve, model_options, cause):
    server = serve(
        SimulatedModel("m", **({"num_ctx": 65536, "script": solve_tool_task} | model_options))
    )
    home.create_local_profile("p", server.url, "m", max_tokens=512)
    diagnosis = cli("doctor", "p", "--json").json
    assert (diagnosis["cause"], bool(diagnosis["fix"])) == (cause, bool(cause))
    assert cli("doctor", "p").out.count("verdict:") == 1


def test_doctor_detects_reasoning_model_and_unreported_context_length(pm, home, serve):
    home.create_local_profile(
        "p",
        serve(SimulatedModel("helper", script=solve_tool_task), make=FakeOpenAiServer).url,
        "helper",
    )
    diagnosis = pm.doctor("p")
    assert "the reply contains thinking" in diagnosis.steps[2].detail
    assert diagnosis.cause == "window-too-small"


def test_doctor_detects_template_that_drops_previous_thinking(pm, home, serve):
    class ThinkingDroppingServer(Simulator):
        def handle_request(self, request):
            for message in request.body.get("messages", ()):
                message.pop("reasoning", None)
            return super().handle_request(request)

    home.create_local_profile(
        "p",
        serve(
            SimulatedModel("m", num_ctx=65536, script=solve_tool_task), make=ThinkingDroppingServer
        ).url,
        "m",
    )
    assert pm.doctor("p").cause == "thinking-dropped"


def test_doctor_reports_rejected_tool_result_request(pm, home, serve):
    def reject_tool_messages(body):
        return "unknown role" * any(message["role"] == "tool" for message in body["messages"])

    model = SimulatedModel("m", num_ctx=65536, script=solve_tool_task)
    home.create_local_profile(
        "p", serve(model, make=FakeOpenAiServer, get_error=reject_tool_messages).url, "m"
    )
    assert pm.doctor("p").cause == "request-rejected"


@pytest.mark.usefixtures("old_hermes")
def test_doctor_includes_check_findings(pm, home, serve):
    listed = {"owned_by": "vllm", "max_model_len": 65536}
    server = serve(
        SimulatedModel("m", script=solve_tool_task), make=FakeOpenAiServer, listed=listed
    )
    home.create_local_profile("p", server.url, "m", max_tokens=70000)
    assert pm.doctor("p").cause == "budget-too-large"


def test_doctor_accepts_model_that_thinks_only_on_some_prompts(pm, home, serve):
    def script(body):
        return (
            SimulatedOutput()
            if "PONG" in str(body["messages"])
            else replace(solve_tool_task(body), completion_tokens=300)
        )

    model = SimulatedModel("m", num_ctx=65536, script=script)
    home.create_local_profile(
        "p", serve(model, make=FakeOpenAiServer).url, "m", max_tokens=4096, context_length=65536
    )
    assert pm.doctor("p").findings == []


def test_interrupted_doctor_returns_completed_steps(pm, liam):
    with pytest.raises(Interrupted) as caught:
        replace(pm, progress=create_interrupting_callback("two-step tool task")).doctor("liam")
    assert caught.value.partial.steps[-1].question == "Do tools reach the prompt?"
