"""Tests of `profman.cli.commands.demo`."""

import subprocess

from tests.support import PROFMAN


def test_demo_succeeds_without_writing_to_home(cli, home):
    outcome = subprocess.run([*PROFMAN, "demo"], capture_output=True, encoding="utf-8")
    assert outcome.returncode == 0
    assert "simulated" in outcome.stdout
    assert "context-below-floor" in outcome.stderr
    assert home.take_snapshot() == {}
