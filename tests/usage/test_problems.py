"""Tests of `profman.usage.problems`."""

import time

from tests.helpers.usage import (
    TURNS,
    UsageWriter,
    build_reply,
    build_request_line,
    list_fixes,
    read_stats,
)
from tests.support import get_finding_codes, get_finding_text


def test_unrelated_or_harmful_change_closes_no_problem(pm, usage):
    usage.add_turns("truncated", "timeout", "empty", "error", "thinking", "down")
    fix_count = len(list_fixes(pm))
    pm.set_route("p", temperature=0.3, max_tokens=64)
    pm.set_config("p", "terminal.timeout", 200)
    pm.set_delegate("p", model="roomy", effort="none")
    assert len(list_fixes(pm)) == fix_count == 6


def test_undo_opens_problem_again(pm, usage):
    usage.add_turns("empty")
    pm.add_fallback("p", model="roomy")
    assert list_fixes(pm) == []
    pm.undo()
    assert len(list_fixes(pm)) == 1


def test_outage_is_closed_by_later_completed_turn(pm, usage):
    usage.add_turns("good", "down")
    assert len(list_fixes(pm)) == 1
    usage.add_turns("good")
    assert list_fixes(pm) == []


def test_problem_that_recurs_after_change_is_open(pm, usage):
    usage.add_turns("timeout")
    pm.set_route("p", timeout=90)
    usage.time = time.time() + 2
    usage.add_turns("timeout")
    assert list_fixes(pm) == ["profman route set p --timeout 300"]


def test_limit_that_was_raised_by_hand_is_not_lowered(pm, home, usage):
    usage.add_turns("truncated")
    config = home.get_directory("p") / "config.yaml"
    config.write_text(config.read_text().replace("max_tokens: 256", "max_tokens: 30000"))
    assert get_finding_codes(pm.stats("p"), "note") == ["turns-truncated"]


def test_problem_of_previous_model_has_no_fix(pm, usage):
    usage.add_turns("truncated")
    pm.set_route("p", model="roomy")
    (finding,) = pm.stats("p").findings
    assert (finding.level, finding.fix) == ("note", "")


def test_takeover_counts_as_problem_of_model_that_failed(pm, usage):
    usage.add_turns("takeover", "timeout", "good")
    message = get_finding_text(pm.stats("p"), "turns-timed-out")
    assert "m timed out in 2 of 3 turns, of which a fallback took over 1" in message


def test_slow_first_tokens_suggest_warm(pm, usage):
    usage.add_turn([build_reply()], [build_request_line(first_token=120)])
    assert list_fixes(pm) == ["profman warm p"]


def test_problem_of_team_is_fixed_in_its_target(pm, home, usage, ollama):
    home.create_local_profile("coder", ollama.url, "roomy", context_length=65536)
    with (home.get_directory("p") / "config.yaml").open("a") as config:
        config.write(
            "delegation: {backend: profile_routes, backends: {profile_routes: {profiles: [{name: coder}]}}}"
        )
    usage.start_session("subagent")
    usage.log = UsageWriter(home.get_directory("coder")).log
    usage.add_turn(*TURNS["thinking"], model="roomy")
    assert [slot.slot for slot in read_stats(pm).slots] == ["delegate to coder"]
    assert list_fixes(pm) == ["profman route set coder --effort none"]
    pm.set_route("coder", effort="none")
    assert list_fixes(pm) == []
