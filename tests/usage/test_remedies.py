"""Tests of `profman.usage.remedies`."""

import shlex

import pytest

from tests.helpers.usage import (
    TOOL_CALL,
    TURNS,
    build_failed_reply,
    build_reply,
    build_request_line,
    build_truncation_line,
    list_fixes,
    read_stats,
)

TRUNCATED_REPLIES = TURNS["truncated"][0]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("truncated", "route set p --max-tokens 8192"),
        ("timeout", "route set p --timeout 300"),
        ("thinking", "route set p --effort none"),
        ("empty", "fallback add p --model MODEL"),
        ("error", "fallback add p --model MODEL"),
    ],
)
def test_fix_is_accepted_and_closes_problem(pm, cli, usage, kind, expected):
    usage.add_turns(kind)
    (fix,) = list_fixes(pm)
    assert fix.endswith(f"profman {expected}")
    outcome = cli(*shlex.split(expected.replace("MODEL", "roomy")))
    assert outcome.code == 0, outcome.text
    assert list_fixes(pm) == []


def test_max_tokens_exceeds_longest_real_reply(pm, usage):
    usage.add_turn([build_reply()], [build_request_line(completion=7000)])
    usage.add_turns("truncated")
    assert list_fixes(pm) == ["profman route set p --max-tokens 14000"]


def test_limit_of_extra_body_is_raised_although_log_names_larger_one(pm, usage):
    lines = [build_truncation_line(256, limit) for limit in (None, 8192, 32768)]
    usage.add_turn(TRUNCATED_REPLIES, lines)
    assert list_fixes(pm) == ["profman route set p --max-tokens 8192"]


def test_failure_below_unchanged_limit_stays_open(pm, usage):
    pm.set_route("p", max_tokens=8192, timeout=900)
    usage.time += 7200
    usage.add_turns("truncated", "timeout")
    assert list_fixes(pm) == ["profman check p --fix", "profman check p"]


def test_effort_is_lowered_if_context_has_no_room(pm, usage):
    usage.add_turn(TRUNCATED_REPLIES, [build_truncation_line(32768, 32768)])
    assert list_fixes(pm) == ["profman route set p --effort low"]


def test_timeout_exceeds_slowest_first_token(pm, usage):
    usage.add_turn([build_reply()], [build_request_line(first_token=200)])
    usage.add_turns("good", "good", "timeout")
    assert list_fixes(pm) == ["profman route set p --timeout 600"]


def test_full_context_is_repaired_or_compressed_earlier(pm, usage):
    usage.add_turns("good")
    lines = [build_truncation_line(100, None), build_truncation_line(60, 8192)]
    usage.add_turn(TRUNCATED_REPLIES, lines)
    assert list_fixes(pm) == ["profman check p --fix"]
    usage.add_turn([build_reply()], [build_request_line(prompt=60_000)])
    assert list_fixes(pm) == ["profman route set p --compress-at 45000"]


def test_other_model_is_one_that_profile_uses_but_not_its_fallback(pm, usage):
    pm.set_delegate("p", model="roomy")
    usage.time += 7200
    usage.add_turns("empty")
    assert list_fixes(pm) == ["profman fallback add p --model roomy"]
    pm.add_fallback("p", model="roomy")
    assert list_fixes(pm)[0].endswith("profman route set p --model MODEL")


def test_turn_limit_is_counted_and_doubled(pm, usage):
    pm.set_route("p", max_turns=20)
    usage.time += 7200
    request = {"role": "user", "content": "You've reached the maximum number of tool calls."}
    usage.add_turn([TOOL_CALL, request, build_reply("A summary.", None)], [])
    assert (read_stats(pm).turn_count, read_stats(pm).turn_limit_count) == (1, 1)
    assert list_fixes(pm) == ["profman route set p --max-turns 40"]


def test_compress_at_closes_problem_of_full_context(pm, usage):
    usage.add_turn([build_failed_reply("context_overflow", "")], [])
    pm.set_route("p", compress_at=40_000)
    assert list_fixes(pm) == []


@pytest.mark.parametrize(
    ("code", "error", "expected"),
    [
        ("auth", "", "route set p --ask-key"),
        ("model_not_found", "", "route set p --model MODEL"),
        ("context_overflow", "", "check p --fix"),
        ("timeout", "Connection error.", "check p"),
    ],
)
def test_fix_of_error_follows_its_code(pm, usage, code, error, expected):
    usage.add_turn([build_failed_reply(code, error)], [])
    (fix,) = list_fixes(pm)
    assert fix.endswith(f"profman {expected}")
