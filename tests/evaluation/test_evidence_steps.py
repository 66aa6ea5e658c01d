"""Tests of `profman.evaluation.evidence_steps`."""

from profman.simulator import SimulatedOutput
from tests.helpers.usage import list_fixes


def run_doctor(pm):
    """Return the result of `doctor`, and the status and detail of each step by question."""
    result = pm.doctor("p")
    return result, {step.question: f"{step.status}: {step.detail}" for step in result.steps}


def test_doctor_reports_failures_of_real_use_with_fixes_of_stats(pm, usage):
    usage.add_turns("good", "truncated", "truncated", "takeover", "error")
    result, steps = run_doctor(pm)
    assert steps["Does it fail in real use?"] == "warning: yes, in 4 of 5 real turns"
    assert steps["Does max_tokens run out?"] == "warning: yes, in 2 of 5 real turns"
    assert steps["Does the first request time out?"] == "warning: yes, in 1 of 5 real turns"
    assert steps["Are answers cut off?"].startswith("not run")
    assert set(list_fixes(pm)) <= {finding.fix for finding in result.findings}


def test_doctor_tests_again_after_fix(pm, usage):
    usage.add_turns("truncated")
    pm.set_route("p", max_tokens=8192)
    _, steps = run_doctor(pm)
    assert steps["Does it fail in real use?"].startswith("ok: not since")
    assert steps["Does max_tokens run out?"].startswith("ok: no, a simple question")


def test_doctor_runs_no_tool_task_if_real_turns_finished_some(pm, usage, ollama):
    usage.add_turns("tools", "tools", "tools")
    _, steps = run_doctor(pm)
    assert steps["Does it finish a two-step tool task?"].startswith(
        "ok: yes, it finished 3 real turns"
    )
    assert "find_order" not in str(ollama.requests)


def test_doctor_does_not_pass_turns_that_it_could_not_read(pm, usage):
    usage.add_turn([], None)
    assert run_doctor(pm)[1]["Does it fail in real use?"].startswith("not run")
    usage.database.write_text("Not a database. " * 100)
    assert "could not be read" in run_doctor(pm)[1]["Does it fail in real use?"]


def test_doctor_fails_if_probe_is_truncated_too(pm, usage, ollama):
    output = SimulatedOutput("Paris", "Long.", completion_tokens=600)
    ollama.models["m:latest"].script = lambda body: output
    usage.add_turns("truncated")
    result = pm.doctor("p")
    assert (result.ok, result.cause, [result.fix]) == (False, "turns-truncated", list_fixes(pm))
