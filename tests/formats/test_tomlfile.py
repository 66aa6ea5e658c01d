"""Tests of `profman.formats.tomlfile`."""

import tomllib

import pytest

from profman.formats.tomlfile import dump_toml, is_serializable, load_toml, rewrite_toml
from tests.support import assert_rejected


@pytest.mark.parametrize(
    ("text", "code"), [("name = value", "file-unparsable"), ("format = 2", "format-too-new")]
)
def test_load_toml_rejects_invalid_or_newer_file(text, code):
    with assert_rejected(code) as caught:
        load_toml(text, "fleet.toml")
    assert "fleet.toml" in str(caught.value)


@pytest.mark.parametrize("text", ["", "a\nb", "\na", "a\r\nb", 'a\n"""', "C:\\new\n"])
def test_dump_toml_round_trips_text_in_nested_tables(text):
    data = {"table": {"a.b": {"text": text}, "empty": {}}, "items": [{"text": text}, 1]}
    assert tomllib.loads(dump_toml(data)) == data


def test_rewrite_toml_keeps_comments():
    text = "# header\na = 1  # kept\nb = 2\nc = 3\n"
    assert rewrite_toml(text, {"a": 1, "b": 5}) == "# header\na = 1  # kept\nb = 5\n"


@pytest.mark.parametrize(
    ("value", "expected"), [({"a": [1, "b"]}, True), ({"a": [None]}, False), ({1: "a"}, False)]
)
def test_is_serializable_rejects_none_and_non_string_keys(value, expected):
    assert is_serializable(value) is expected
