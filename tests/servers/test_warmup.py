"""Tests of `profman.servers.warmup`."""

import pytest

from profman.facts import Reply
from profman.formats.thinking import split_reply
from profman.servers.warmup import detect_cache_hit


def build_reply(seconds, cached_tokens=None):
    return Reply(
        split_reply(""),
        prompt_tokens=3000,
        first_token_seconds=seconds,
        cached_tokens=cached_tokens,
    )


@pytest.mark.parametrize(
    ("first_seconds", "repeated", "cold_seconds", "expected"),
    [
        (300, build_reply(300, cached_tokens=2990), None, True),
        (300, build_reply(1, cached_tokens=500), 300, False),
        (300, build_reply(2, cached_tokens=0), None, True),
        (2, build_reply(2), 300, True),
        (300, build_reply(290), 300, False),
        (2, build_reply(2), None, None),
        (0.1, build_reply(0.1), 0.1, None),
    ],
)
def test_detect_cache_hit(first_seconds, repeated, cold_seconds, expected):
    assert detect_cache_hit(build_reply(first_seconds), repeated, cold_seconds) is expected
