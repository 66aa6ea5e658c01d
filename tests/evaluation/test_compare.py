"""Tests of `profman.evaluation.compare`."""

import io
from pathlib import Path

import pytest

from profman import Interrupted
from profman.simulator import Response, SimulatedModel, SimulatedOutput, build_error_response
from tests.support import assert_rejected, get_finding_codes, list_chat_requests

SUITE = """\
[[tasks]]
prompt = "sum"
expect = 42

[[tasks]]
prompt = "weather"
calls = "get_weather"
"""


def answer_correctly(body):
    if body.get("tools"):
        return SimulatedOutput("", tool_calls=(("get_weather", "{}"),))
    return SimulatedOutput("It is 42.", "Six sevens.", completion_tokens=20)


@pytest.fixture
def server(pm, serve):
    Path("suite.toml").write_text(SUITE)
    server = serve(
        SimulatedModel("old", script=lambda body: SimulatedOutput("It is 420.")),
        SimulatedModel("new", script=answer_correctly),
        SimulatedModel("mute", script=lambda body: SimulatedOutput("", "Hm.")),
        SimulatedModel(
            "stuck", script=lambda body: SimulatedOutput("", "Wait, let me check again. " * 90)
        ),
        SimulatedModel(
            "tiny", max_context_length=8192, capabilities=("completion",), script=answer_correctly
        ),
    )
    pm.create("p", preset="reasoning", model="old", base_url=server.url, runtime="hermes")
    return server


def test_compare_ranks_candidates_without_side_effects(cli, home, server):
    before = home.take_snapshot(), set(server.models)
    models = [argument for name in ("mute", "new", "stuck") for argument in ("--model", name)]
    result = cli("compare", "p", *models, "--suite", "suite.toml", "--json").json
    counts = {
        c["name"]: (c["passed"], c["runs"], c["blank"], c["looping"]) for c in result["candidates"]
    }
    assert counts == {
        "new": (6, 6, 0, 0),
        "p": (0, 6, 0, 0),
        "mute": (0, 6, 6, 0),
        "stuck": (0, 6, 0, 6),
    }
    assert (result["candidates"][0]["name"], result["clear"]) == ("new", True)
    assert (home.take_snapshot(), set(server.models)) == before


def test_compare_sends_same_request_as_profile_after_switch(cli, pm, server):
    outcome = cli("compare", "p", "--model", "new", "--suite", "suite.toml")
    compared_request = list_chat_requests(server)[-2]
    assert cli(*outcome.out.splitlines()[-1].split()[1:]).code == 0
    pm.ask("p", "sum")
    assert (
        list_chat_requests(server)[-1] | {"max_tokens": compared_request["max_tokens"]}
        == compared_request
    )


def test_compare_with_one_sample_reports_no_significant_difference(cli, server):
    outcome = cli("compare", "p", "--model", "new", "--suite", "suite.toml", "--samples", 1)
    assert "not statistically significant" in outcome.out


def test_compare_reports_changes_since_previous_run(pm, server):
    assert pm.compare("p", suite="suite.toml").candidates[0].earlier is None
    server.routes["/api/version"] = lambda _: Response({"version": "0.25.0"})
    pm.set_route("p", model="new")
    previous = pm.compare("p", suite="suite.toml").candidates[0].earlier
    assert (previous.passed, previous.runs) == (0, 6)
    assert previous.changed == ["model old → new", "server Ollama 0.24.0 → Ollama 0.25.0"]
    assert pm.compare("p", samples=1).candidates[0].earlier is None


def test_compare_offers_no_switch_to_model_that_hermes_cannot_run(pm, server):
    result = pm.compare("p", models="tiny", suite="suite.toml")
    assert (result.candidates[0].passed, result.candidates[0].switch) == (3, "")
    assert get_finding_codes(result) == ["window-too-small", "tools-refused"]


def test_compare_requires_confirmation_for_hosted_model(cli, home, pm, server, monkeypatch):
    server.models["big:cloud"] = SimulatedModel("big:cloud", script=answer_correctly)
    server.requests.clear()
    tokens = "compare", "p", "--model", "big:cloud", "--suite", "suite.toml"
    monkeypatch.setattr("sys.stdin", io.StringIO())
    outcome = cli(*tokens)
    assert (outcome.code, "6 requests" in outcome.err, list_chat_requests(server)) == (1, True, [])
    assert "6 requests" in cli(*tokens, "--yes").err
    assert sum(body["model"] == "big:cloud" for body in list_chat_requests(server)) == 6
    pm.set_route("p", local_only=True)
    with assert_rejected("not-local"):
        pm.compare("p", models="big:cloud", agree=lambda cost: True)


def test_compare_rejects_unknown_model_before_any_chat_request(pm, server):
    server.requests.clear()
    with assert_rejected("model-missing"):
        pm.compare("p", models=["nwe"])
    assert list_chat_requests(server) == []


def test_compare_stops_only_candidate_whose_server_fails(pm, home, server, serve):
    failing_server = serve(SimulatedModel("m", num_ctx=65536))
    failing_server.routes["/v1/chat/completions"] = lambda _: build_error_response(
        500, "out of memory"
    )
    home.create_local_profile("q", failing_server.url, "m")
    result = pm.compare("q", others="p", suite="suite.toml")
    assert [(c.name, c.complete) for c in result.candidates] == [("p", True), ("q", False)]
    assert not result.ok


def test_interrupted_compare_keeps_scores_and_removes_derived_model(pm, server):
    def interrupt_third_sample(stage):
        if stage.startswith("Running new: 3"):
            assert "new-ctx64k:latest" in server.models
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        type(pm)(pm.home, progress=interrupt_third_sample).compare(
            "p", models="new", suite="suite.toml"
        )
    assert [c.runs for c in caught.value.partial.candidates] == [6, 2]
    assert "new-ctx64k:latest" not in server.models


@pytest.mark.parametrize(
    ("task", "expected_message"),
    [
        (
            'prompt = "a"\nexpct = "b"',
            "line 11: tasks.expct is not a known key. Did you mean expect?",
        ),
        ('expect = "b"', "line 9: tasks.prompt is missing"),
        (
            'prompt = """a\nb"""\nmatches = "("',
            "line 12: tasks.matches: is not a regular expression",
        ),
        ('prompt = "a"\nmatches = "\\bx"', "line 11: tasks.matches: TOML reads"),
        ('prompt = "a"', "line 9: tasks: requires exactly one of"),
        ('prompt = true\nexpect = "b"', "line 10: tasks.prompt: should be a valid string"),
        ('prompt = "a"\nexpect = " "', "line 11: tasks.expect is empty"),
        ("[[task]]", "line 10: task is not a known key"),
        ("prompt = a", "line 10"),
    ],
)
def test_compare_reports_line_and_key_of_invalid_suite(cli, server, task, expected_message):
    Path("suite.toml").write_text(f"{SUITE}\n[[tasks]]\n{task}\n")
    outcome = cli("compare", "p", "--suite", "suite.toml")
    assert (outcome.code, expected_message in outcome.err) == (1, True), outcome


def test_prune_removes_derived_model_of_killed_comparison(pm, server):
    pm.compare("p", models="new", suite="suite.toml")
    server.models["new-ctx64k:latest"] = SimulatedModel("new-ctx64k", num_ctx=65536, weights="new")
    assert [model.name for model in pm.prune_models(server.url).models] == ["new-ctx64k"]


def test_compare_reports_pattern_timeout_as_failed_sample(pm, server, monkeypatch):
    monkeypatch.setattr("profman.evaluation.grading.PATTERN_TIMEOUT_SECONDS", 0.05)
    answer = " ".join(f"w{index}" + "a" * 30 for index in range(30)) + "!"
    for model in server.models.values():
        model.script = lambda body: SimulatedOutput(answer)
    Path("slow.toml").write_text("[[tasks]]\nprompt = 'a'\nmatches = '^(\\w+\\s?|a)+\\1$'\n")
    result = pm.compare("p", suite="slow.toml", samples=2)
    assert [finding.code for finding in result.findings] == ["pattern-timeout"]
    assert (result.candidates[0].passed, result.candidates[0].runs) == (0, 2)


def test_compare_prints_no_switch_command_if_no_candidate_passes(cli, server):
    Path("hard.toml").write_text("[[tasks]]\nprompt = 'a'\nexpect = 'unobtainable'\n")
    outcome = cli("compare", "p", "--model", "new", "--suite", "hard.toml")
    assert "No candidate passed any task." in outcome.out
    assert "route set" not in outcome.text
