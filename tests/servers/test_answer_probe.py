"""Tests of `profman.servers.answer_probe`."""

from dataclasses import replace

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.helpers.latency import SlowOllama
from tests.support import get_finding_codes

LONG_THINKING = "Let me think about that. " * 2000


def think_unless_disabled(body):
    is_thinking_disabled = (
        "/no_think" in body["messages"][-1]["content"] or body.get("max_tokens") == 1
    )
    return SimulatedOutput() if is_thinking_disabled else SimulatedOutput(reasoning=LONG_THINKING)


def test_check_retries_with_thinking_disabled_after_long_thinking(pm, home, serve):
    server = serve(
        SimulatedModel("m", num_ctx=65536, script=think_unless_disabled), make=SlowOllama
    )
    server.chunk_delay_seconds = 0.02
    home.create_local_profile("p", server.url, "m")
    assert "answers when prompted to think briefly" in replace(pm, wait=20).check("p").verified[0]


def test_check_reports_thinking_without_answer(pm, home, serve):
    thinking_only_model = SimulatedModel(
        "m", num_ctx=65536, script=lambda _: SimulatedOutput("", reasoning="Hmm. " * 60)
    )
    server = serve(thinking_only_model, make=SlowOllama)
    server.chunk_delay_seconds = 0.02
    home.create_local_profile("p", server.url, "m")
    assert get_finding_codes(pm.check("p")) == ["no-answer"]
