"""Tests of `profman.formats.yamlcomments`."""

import pytest

from profman.formats.text import BOM
from profman.formats.yamlcomments import read_item_comments, replace_item_comments


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# top\nm:\n# one\n# two\n- a\n- b\n", ["# one\n# two\n", ""]),
        (f"{BOM}m:\r\n  - a\r\n  # b\r\n  - b\r\n", ["", "  # b\r\n"]),
        ("m:\n- a: 1\n  # b: 2\n- c\n", ["", ""]),
        ("m:\n- |\n  # text\n# c\n- c\n", ["", "# c\n"]),
        ("m: [a, b]\n", []),
        ("m: 1\n", []),
        ("", []),
    ],
)
def test_read_item_comments_returns_lines_above_each_item(text, expected):
    assert read_item_comments(text, ("m",), "file") == expected


def test_replace_item_comments_changes_only_comments():
    text = replace_item_comments("m:\n# a\n- a\n- b\n", ("m",), "file", ["", "# b\n"])
    assert text == "m:\n- a\n# b\n- b\n"
