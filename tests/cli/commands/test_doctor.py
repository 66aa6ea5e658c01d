"""Tests of `profman.cli.commands.doctor`."""

from unittest.mock import Mock

from profman.evaluation.doctor import Diagnosis, Step
from profman.findings import build_error


def test_doctor_prints_steps_and_verdict_once_with_cause_and_fix(cli, monkeypatch):
    finding = build_error("no-answer", "No answer.", "Choose another model.")
    steps = [Step("Does it answer?", "failed", "no")]
    diagnosis = Diagnosis(
        findings=[finding],
        steps=steps,
        verdict=finding.message,
        cause=finding.code,
        fix=finding.fix,
    )
    monkeypatch.setattr("profman.evaluation.doctor.diagnose_profile", Mock(return_value=diagnosis))
    result = cli("doctor", "p")
    assert result.code == 1
    assert "failed  Does it answer? No." in result.out
    assert "verdict: No answer. [no-answer]" in result.out
    assert result.text.count("No answer.") == result.text.count("Choose another model.") == 1


def test_doctor_rejects_missing_profile(cli, home):
    home.create_profile("p")
    assert cli("doctor", "absent", "--json").json["findings"][0]["code"] == "profile-missing"
