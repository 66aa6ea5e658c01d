"""Detection of misspelt names."""

import pytest

from profman.formats.near_misses import find_near_misses


@pytest.mark.parametrize(
    ("word", "name", "is_near_miss"),
    [
        ("modle", "model", True),
        ("max-turns", "max_turns", True),
        ("contex_lenght", "context_length", True),
        ("scribe_v3", "scribe_v2", False),
        ("min_summary_chars", "max_summary_chars", False),
        ("timeout_ms", "timeout_s", False),
        ("stt", "tts", False),
        ("max_tokens", "max_turns", False),
    ],
)
def test_find_near_misses_matches_only_misspellings(word, name, is_near_miss):
    assert find_near_misses(word, [name]) == ([name] if is_near_miss else [])
