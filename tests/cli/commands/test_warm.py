"""Tests of `profman.cli.commands.warm`."""

from pathlib import Path

from tests.helpers.latency import set_read_rate
from tests.helpers.sessions import record_session


def test_warm_prints_session_cache_result_and_lifetime(cli, liam, monkeypatch):
    set_read_rate(monkeypatch, 1)
    record_session(liam, model="plain", cwd=str(Path.cwd().resolve()))
    outcome = cli("warm", "liam")
    assert outcome.code == 0
    assert f"for a chat in {Path.cwd().resolve()}" in outcome.out
    assert "cache: hit" in outcome.out
    assert "until midnight" in outcome.out
    assert " left" in outcome.err
    assert "title_generation" in outcome.err
