"""Tests of `profman.evaluation.tune`."""

import pytest

from profman.evaluation import tune
from profman.simulator import SimulatedModel, SimulatedOutput
from tests.helpers.interrupts import create_interrupting_callback
from tests.support import get_finding_codes


def create_model_with_usage(
    token_counts, speed_answer="54.5 mph", knowledge_trap_tokens=40, speed_trap_tokens=200
):
    """Return a model that uses `token_counts[i]` tokens on the i-th entry of `tune.TASKS`."""
    turns = {
        prompt: SimulatedOutput("Done.", "Hm.", completion_tokens=token_count)
        for prompt, token_count in zip(tune.TASKS.values(), token_counts, strict=True)
    }
    turns[tune.REASONING_TRAP] = SimulatedOutput(
        speed_answer, "Hm.", completion_tokens=speed_trap_tokens
    )
    turns[tune.KNOWLEDGE_TRAP] = SimulatedOutput(
        "Beryllium.", "Hm.", completion_tokens=knowledge_trap_tokens
    )
    return SimulatedModel(
        "m", script=lambda body: turns.get(body["messages"][-1]["content"], SimulatedOutput())
    )


@pytest.mark.parametrize(
    ("model", "max_tokens", "verdict"),
    [
        (create_model_with_usage([20, 50, 90, 200, 300]), 1024, "disciplined"),
        (create_model_with_usage([128, 512, 1024, 1024, 2048]), 4096, "disciplined"),
        (create_model_with_usage([500, 900, 2500, 3000, 1500]), 6000, "needs room"),
        (create_model_with_usage([500, 900, 2500, 6000, 1500]), 7168, "needs room"),
        (create_model_with_usage([20, 50, 90, 200, 300], speed_answer="60 mph"), 1024, "replace"),
        (
            create_model_with_usage([20, 50, 90, 200, 300], knowledge_trap_tokens=10**6),
            1024,
            "replace",
        ),
        (create_model_with_usage([20, 50, 900, 10**6, 300]), 4096, "replace"),
        (
            create_model_with_usage([20, 50, 90, 200, 300], knowledge_trap_tokens=1100),
            2200,
            "disciplined",
        ),
        (
            create_model_with_usage([20, 50, 90, 200, 300], speed_trap_tokens=3000),
            6000,
            "needs room",
        ),
    ],
)
def test_tune_recommends_max_tokens_from_measured_usage(pm, serve, model, max_tokens, verdict):
    pm.create("p", preset="reasoning", model="m", base_url=serve(model).url)
    result = pm.tune("p")
    assert (result.max_tokens, result.verdict, result.timeout) == (max_tokens, verdict, 300)
    assert pm.load("p").routes["main"].max_tokens == 4096


def test_tune_apply_saves_result_that_is_stale_after_weights_change(cli, pm, serve):
    server = serve(create_model_with_usage([20, 50, 90, 700, 300]))
    pm.create("p", preset="reasoning", model="m", base_url=server.url)
    outcome = cli("tune", "p", "--apply")
    assert (
        "█" in outcome.out,
        "Measuring proof" in outcome.err,
        pm.load("p").routes["main"].max_tokens,
    ) == (True, True, 1400)
    assert pm.check("p").findings == []
    for model in server.models.values():
        model.weights = "pulled again"
    assert get_finding_codes(pm.check("p"), "note") == ["tuning-stale"]


@pytest.mark.parametrize(
    ("answers", "verdict", "run_count"),
    [
        (["54.5"], "disciplined", 1),
        (["60", "54.5", "54.5"], "disciplined", 3),
        (["60", "54.5", "60"], "replace", 3),
        (["60", "60"], "replace", 2),
    ],
)
def test_tune_retries_reasoning_task_after_wrong_answer(pm, serve, answers, verdict, run_count):
    def script(body):
        is_trap = body["messages"][-1]["content"] == tune.REASONING_TRAP
        return SimulatedOutput(next(remaining_answers) if is_trap else "Beryllium.")

    remaining_answers = iter(answers)
    pm.create(
        "p", preset="reasoning", model="m", base_url=serve(SimulatedModel("m", script=script)).url
    )
    result = pm.tune("p")
    assert (result.verdict, result.traps[0].runs) == (verdict, run_count)


def test_interrupted_tune_prints_completed_measurements(cli, liam, monkeypatch):
    monkeypatch.setattr(
        "profman.cli.spinner.Spinner.set_stage",
        lambda _, s: create_interrupting_callback("proof")(s),
    )
    outcome = cli("tune", "liam")
    assert (outcome.code, "function" in outcome.out, "proof" in outcome.out) == (130, True, False)
    assert "Measuring function (about" in outcome.err


def test_tune_includes_truncated_attempt_in_max_tokens_estimate(pm, serve):
    lengths = iter([5000, 540])

    def vary_token_count(request):
        is_proof = request["messages"][-1]["content"] == tune.TASKS["proof"]
        return SimulatedOutput(
            "54.5, beryllium", "Hm.", completion_tokens=next(lengths) if is_proof else 100
        )

    pm.create(
        "p",
        preset="reasoning",
        model="m",
        base_url=serve(SimulatedModel("m", script=vary_token_count)).url,
    )
    result = pm.tune("p")
    assert result.verdict == "needs room"
    assert result.max_tokens == 4096
