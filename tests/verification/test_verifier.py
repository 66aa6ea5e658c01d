"""Tests of `profman.verification.verifier`."""

from profman import Profman
from profman.verification import scratch_hermes
from tests.support import get_finding_text, posix_only

pytestmark = posix_only


def test_timeout_is_reported_as_not_checked_and_not_cached(offline, fake_hermes, liam, monkeypatch):
    fake_hermes.set_behaviour(hangs=True)
    with monkeypatch.context() as patch:
        patch.setattr(scratch_hermes, "TIMEOUT_SECONDS", 0.1)
        result = offline.set_route("liam", temperature=0.5)
    assert result.saved
    assert "did not finish" in get_finding_text(result, "not-checked")
    assert fake_hermes.list_leftovers() == []
    fake_hermes.set_behaviour()
    assert offline.set_route("liam", temperature=0.6).verified[-1].endswith("liam: main")


def test_timeout_inside_hermes_is_reported_as_not_checked(offline, fake_hermes, liam):
    fake_hermes.set_behaviour(rejected_models=["plain"], error="gateway starting: deadline")
    result = offline.set_route("liam", temperature=0.5)
    assert result.saved
    assert "Hermes timed out" in get_finding_text(result, "not-checked")


def test_no_rehearse_flag_skips_verification_and_reports_it(cli, fake_hermes, liam):
    outcome = cli("route", "set", "liam", "--temperature", "0.5", "--no-rehearse")
    assert outcome.code == 0
    assert "Skipped the rehearsal" in outcome.text
    assert fake_hermes.get_calls() == []


def test_rehearse_option_affects_only_saves(home, fake_hermes, liam):
    manager = Profman(home.path, rehearse=False)
    assert "Skipped the rehearsal" in get_finding_text(
        manager.set_route("liam", top_p=0.5), "not-checked"
    )
    assert fake_hermes.get_calls() == []
    assert manager.check("liam", rehearse=True).verified[-1].endswith("liam: main")


def test_save_on_tested_build_skips_verification(offline, fake_hermes, liam):
    fake_hermes.set_version("1.0.7")
    assert offline.set_route("liam", temperature=0.5).saved
    assert fake_hermes.get_calls() == []
