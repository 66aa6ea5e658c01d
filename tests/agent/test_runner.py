"""Tests of `profman.agent.runner`."""

import pytest

from profman.agent.runner import FINAL_ANSWER_INSTRUCTION, RETRY_INSTRUCTION
from profman.simulator import SimulatedModel, SimulatedOutput, Simulator, build_stream_response
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.scripted_models import MAX_TOKENS_TURN, serve_scripted_model
from tests.support import get_finding_codes, get_finding_text, list_chat_requests


@pytest.mark.parametrize(
    ("turns", "status", "answer", "request_count", "code"),
    [
        ([MAX_TOKENS_TURN, SimulatedOutput("Paris")], "completed", "Paris", 2, 0),
        ([MAX_TOKENS_TURN], "ended_early", "", 2, 1),
        ([SimulatedOutput("", "So it is Paris.")], "ended_early", "", 1, 1),
        ([SimulatedOutput("")], "ended_early", "", 1, 1),
        (
            [SimulatedOutput("Par", finish_reason="length", completion_tokens=100)],
            "truncated",
            "Par",
            1,
            1,
        ),
    ],
)
def test_ask_reports_status_for_each_finish_condition(
    cli, home, serve, turns, status, answer, request_count, code
):
    server = serve_scripted_model(home, serve, *turns)
    outcome = cli("ask", "p", "Go", "--json")
    assert (
        outcome.json["status"],
        outcome.json["answer"],
        len(list_chat_requests(server)),
        outcome.code,
    ) == (
        status,
        answer,
        request_count,
        code,
    )
    if request_count == 2:
        assert (
            list_chat_requests(server)[1]["max_tokens"],
            list_chat_requests(server)[1]["messages"][-1]["content"],
        ) == (
            200,
            f"Go\n\n{RETRY_INSTRUCTION}",
        )


def test_ask_with_salvage_returns_last_paragraph_of_thinking(pm, home, serve):
    serve_scripted_model(home, serve, SimulatedOutput("", "Rome? No.\n\nIt is Paris."))
    answer = pm.ask("p", "Go", salvage=True)
    assert (answer.ok, answer.salvaged, answer.answer) == (True, True, "It is Paris.")


def test_ask_reports_context_overflow_without_retry(pm, home, serve):
    server = serve_scripted_model(home, serve, MAX_TOKENS_TURN)
    assert (pm.ask("p", "word " * 9000).status, list_chat_requests(server)) == ("overflow", [])
    answer = pm.ask("p", "x" * 32500)
    assert (answer.status, get_finding_codes(answer), answer.turns) == (
        "overflow",
        ["window-full"],
        1,
    )


@pytest.mark.parametrize(
    ("make", "field"), [(Simulator, "reasoning"), (FakeOpenAiServer, "reasoning_content")]
)
def test_tool_loop_resends_thinking_and_returns_tool_errors(pm, home, serve, make, field):
    def halve(number: int) -> float:
        """Halve a number."""
        return 1 / (2 / number)

    calls = [
        ("halve", '{"number": "8"}'),
        ("halve", '{"number": 0}'),
        ("halve", "{}"),
        ("halve", "{oops"),
        ("absent", "{}"),
    ]
    server = serve_scripted_model(
        home,
        serve,
        SimulatedOutput("", "I need a tool.", tuple(calls)),
        SimulatedOutput("4"),
        make=make,
    )
    assert pm.ask("p", "Go", tools=[halve]).answer == "4"
    assistant_message, *results = list_chat_requests(server)[1]["messages"][2:]
    assert assistant_message[field] == "I need a tool."
    assert [result["tool_call_id"] for result in results] == [
        call["id"] for call in assistant_message["tool_calls"]
    ]
    assert [result["content"][:6] for result in results] == ["4.0", *["Error:"] * 4]


def test_tool_loop_appends_stop_instruction_at_max_turns(pm, home, serve):
    tool_call_turn = SimulatedOutput("", tool_calls=(("calculate", '{"expression": "6*7"}'),))
    server = serve_scripted_model(
        home,
        serve,
        tool_call_turn,
        tool_call_turn,
        tool_call_turn,
        SimulatedOutput("42"),
        agent={"max_turns": 3},
    )
    answer = pm.ask("p", "Go", tools=True)
    last_request = list_chat_requests(server)[-1]
    assert (answer.status, answer.answer, answer.turns, "tools" in last_request) == (
        "max_turns",
        "42",
        4,
        False,
    )
    assert (last_request["messages"][-1]["role"], last_request["messages"][-1]["content"]) == (
        "tool",
        f"42\n\n{FINAL_ANSWER_INSTRUCTION}",
    )
    assert [message["role"] for message in last_request["messages"]].count("user") == 1


@pytest.mark.parametrize("reason", ["abort", "content_filter", "model_length"])
def test_ask_reports_truncation_when_server_aborts_reply(pm, home, serve, reason):
    serve_scripted_model(home, serve, SimulatedOutput("The first step is to", finish_reason=reason))
    answer = pm.ask("p", "Go")
    assert (answer.status, get_finding_codes(answer)) == ("truncated", ["answer-truncated"])


def test_tool_loop_skips_call_truncated_before_arguments(pm, home, serve):
    purged = []

    def purge(directory: str = "everything") -> None:
        purged.append(directory)

    call = {"index": 0, "id": "a", "function": {"name": "purge", "arguments": ""}}
    event = {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]}
    serve_scripted_model(home, serve, SimulatedOutput()).routes["/v1/chat/completions"] = lambda _: (
        build_stream_response([event, "[DONE]"])
    )
    assert (pm.ask("p", "Go", tools=[purge]).status, purged) == ("ended_early", [])


def test_ask_suggests_lower_max_tokens_when_server_rejects_it(pm, home, serve):
    server = serve(
        make=FakeOpenAiServer, get_error=lambda _: "Requested token count exceeds the maximum"
    )
    home.create_local_profile("p", server.url, "m", max_tokens=4096)
    answer = pm.ask("p", "Go")
    assert (answer.status, answer.findings[0].fix) == (
        "overflow",
        "profman route set p --max-tokens 2048",
    )


@pytest.mark.usefixtures("old_hermes")
def test_ask_suggests_max_tokens_above_exhausted_limits(pm, home, serve):
    thinking_only_model = SimulatedModel(
        "m", script=lambda _: SimulatedOutput("", "Hm", finish_reason="length", completion_tokens=0)
    )
    home.create_local_profile(
        "p", serve(thinking_only_model, make=FakeOpenAiServer).url, "m", max_tokens=4096
    )
    assert "--max-tokens 16384" in get_finding_text(pm.ask("p", "Hello"), "budget-spent")
