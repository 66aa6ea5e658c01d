"""Tests of `profman.usage.agent_log`."""

import pytest

from tests.helpers.usage import (
    STALE_LINE,
    build_error_line,
    build_reply,
    build_request_line,
    read_stats,
)
from tests.support import get_finding_text


def test_first_token_is_that_of_first_request_and_prompt_is_largest(pm, usage):
    lines = [
        build_request_line(prompt=3000, first_token=9),
        build_request_line(prompt=5000, first_token=1),
    ]
    usage.add_turn([build_reply()], lines)
    (slot,) = read_stats(pm).slots
    assert (slot.median_first_token_seconds, slot.max_prompt_tokens) == (9, 5000)


def test_rotated_files_are_read_in_order(pm, usage):
    usage.add_turns("takeover", "takeover")
    lines = usage.log.read_bytes().replace(b"\n", b"\r\n").splitlines(keepends=True)
    usage.log.with_name("agent.log.10").write_bytes(b"".join(lines[:2]))
    usage.log.with_name("agent.log.2").write_bytes(b"".join(lines[2:5]) + b"\xff\x00\n")
    usage.log.write_bytes(b"".join(lines[5:]))
    assert read_stats(pm).fallback_count == 2


@pytest.mark.parametrize("line", ["API call #1: a future format", build_request_line("other")])
def test_unknown_line_is_reported(pm, usage, line):
    usage.add_turn([build_reply()], [line])
    assert "1 line" in get_finding_text(pm.stats("p"), "usage-not-read")
    assert read_stats(pm).median_first_token_seconds is None


def test_background_review_is_not_attributed_to_turn(pm, usage):
    usage.add_turns("good")
    usage.add_log_line(
        "conversation turn: session=s model=m provider=c history=2 msg='x' origin=review"
    )
    usage.add_log_line(build_request_line(prompt=50_000))
    assert read_stats(pm).slots[0].max_prompt_tokens == 3000


def test_request_that_succeeds_on_retry_is_no_failure(pm, usage):
    lines = [STALE_LINE, build_error_line("APIConnectionError"), build_request_line()]
    usage.add_turn([build_reply()], lines)
    assert pm.stats("p").findings == []
