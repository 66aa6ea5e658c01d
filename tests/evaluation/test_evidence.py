"""Tests of `profman.evaluation.evidence`."""

from profman.evaluation import tune
from tests.helpers.usage import build_reply, build_request_line
from tests.support import get_finding_codes


def count_sizing_requests(server):
    prompts = [
        request.body["messages"][-1]["content"]
        for request in server.requests
        if "messages" in request.body
    ]
    return prompts.count(tune.TASKS["proof"])


def test_tune_recommends_at_least_what_stats_suggests(pm, usage, ollama):
    usage.add_turns("good", "truncated", "timeout", "empty")
    result = pm.tune("p", apply=True)
    assert (result.max_tokens, result.timeout) == (8192, 300)
    assert count_sizing_requests(ollama) == 1
    assert "turns-empty" in get_finding_codes(result)
    assert get_finding_codes(pm.stats("p"), "warning") == ["turns-empty"]


def test_tune_generates_no_sizing_task_after_enough_real_turns(pm, usage, ollama):
    usage.add_turns(*["good"] * 19)
    usage.add_turn([build_reply()], [build_request_line(completion=2500, first_token=400)])
    result = pm.tune("p")
    assert (result.max_tokens, result.timeout) == (5000, 1200)
    assert [measurement.task for measurement in result.tasks] == ["longest of 20 real turns"]
    assert count_sizing_requests(ollama) == 0


def test_tune_ignores_turns_of_previous_model(pm, usage):
    usage.add_turns("truncated")
    pm.set_route("p", model="roomy")
    assert pm.tune("p").max_tokens == 1024
