"""Tests of `profman.features.ask`."""

from profman.simulator import SimulatedOutput
from tests.helpers.scripted_models import MAX_TOKENS_TURN, serve_scripted_model
from tests.support import assert_rejected, get_finding_codes, list_chat_requests


def test_ask_then_does_not_forward_leaked_thinking_or_incomplete_answer(pm, home, serve, ollama):
    home.create_local_profile("q", ollama.url, "plain")
    for turn in (SimulatedOutput("Thinking process:\nPrivate.\n\nParis."), MAX_TOKENS_TURN):
        serve_scripted_model(home, serve, turn)
        assert not pm.ask("p", "Go", then="q").ok
    assert list_chat_requests(ollama) == []


def test_ask_rejects_missing_url_instead_of_using_hosted_provider(pm, home):
    home.create_profile(
        "p", {"model": {"default": "m", "provider": "ollama"}}, "OPENROUTER_API_KEY=cloud-key"
    )
    with assert_rejected("url-missing"):
        pm.ask("p", "Private question")


def test_delegate_tool_returns_answer_without_thinking(pm, home, serve, ollama):
    server = serve_scripted_model(
        home,
        serve,
        SimulatedOutput("", tool_calls=(("delegate", '{"task": "Prove it"}'),)),
        SimulatedOutput("Done"),
        delegation={"model": "roomy", "base_url": ollama.url},
    )
    assert pm.ask("p", "Go", tools=True).answer == "Done"
    assert list_chat_requests(ollama)[0]["messages"] == [{"role": "user", "content": "Prove it"}]
    assert list_chat_requests(server)[1]["messages"][-1]["content"] == "PONG"


def test_ask_then_does_not_forward_salvaged_thinking(pm, home, serve):
    server = serve_scripted_model(home, serve, SimulatedOutput("", "Maybe Lyon"))
    answer = pm.ask("p", "Go", then="p", salvage=True)
    assert (answer.salvaged, get_finding_codes(answer)) == (True, ["thinking-leak"])
    assert "Lyon" not in str([request.body for request in server.requests])
