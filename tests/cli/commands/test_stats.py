"""Tests of `profman.cli.commands.stats`."""

import time

from profman.cli import output
from tests.helpers.usage import TURNS


def test_stats_prints_counts_bars_changes_and_fixes_but_no_conversation(pm, cli, usage):
    usage.add_turns("good", "good", "truncated", "timeout")
    pm.set_route("p", max_tokens=8192)
    usage.time = time.time() + 2
    usage.add_turns("good")
    outcome = cli("stats", "p")
    rows = [line.split() for line in outcome.out.splitlines()]
    assert ["main", "m", "5", "1", "0", "1", "0", "0"] in rows
    assert "█" in outcome.out
    assert "change 1: route set p; then 1 turn, 0 failed" in outcome.out
    assert "route set p --timeout 300" in outcome.out
    assert "private" not in outcome.text + cli("stats", "p", "--json", "--debug").text
    assert outcome.code == 0


def test_stats_marks_values_that_were_not_recorded(cli, usage):
    usage.add_turn([], None)
    rows = [line.split() for line in cli("stats", "p").out.splitlines()]
    assert rows[1][-1] == "UNKNOWN"
    assert rows[2][-2:] == ["?", "1"]


def test_stats_escapes_model_name(cli, usage):
    usage.add_turn(*TURNS["error"], model="\x1b[2Jm")
    assert "\x1b" not in cli("stats", "p").text


def test_stats_hides_early_days_unless_verbose(cli, usage):
    for age_days in range(20, 0, -1):
        usage.time = time.time() - age_days * 86_400
        usage.add_turns("good")
    assert "6 earlier days hidden" in cli("stats", "p", "--since", "30d").out
    assert cli("stats", "p", "--since", "30d", "--verbose").out.count("1 turn, 0 failed") == 20


def test_stats_prints_paragraphs_in_narrow_terminal(cli, usage, monkeypatch):
    monkeypatch.setattr(output, "fits_terminal", lambda columns: columns <= 50)
    usage.add_turns("truncated")
    assert "main, m: turns 1; truncated 1; empty 0" in cli("stats", "p").out
