"""Tests of `profman.formats.text`."""

import pytest

from profman.formats.text import decode_utf8, format_duration, format_list, parse_integer
from tests.support import assert_rejected


def test_decode_utf8_reports_line_of_invalid_byte():
    with assert_rejected("file-not-utf8") as caught:
        decode_utf8(b"a\nb\n\xff", "notes.md")
    assert "notes.md, line 3" in str(caught.value)


@pytest.mark.parametrize("text", ["65536", "65,536", "65_536", " 64K ", "64 k"])
def test_parse_integer_accepts_separators_and_suffix(text):
    assert parse_integer(text) == 65536


@pytest.mark.parametrize("text", ["", "k", "1.5k", "65,53"])
def test_parse_integer_rejects_malformed_text(text):
    with pytest.raises(ValueError, match="not an integer"):
        parse_integer(text)


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0, "1 second"), (89, "89 seconds"), (90, "2 minutes"), (7200, "2.0 hours")],
)
def test_format_duration_selects_unit(seconds, expected):
    assert format_duration(seconds) == expected


def test_format_list_counts_items_over_limit():
    assert format_list(iter("abc"), max_count=2) == "a, b and 1 more"
    assert format_list("ab", max_count=2) == "a, b"
