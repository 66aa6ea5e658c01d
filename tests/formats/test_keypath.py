"""Tests of `profman.formats.keypath`."""

import pytest

from profman.formats import keypath
from tests.support import assert_rejected


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("a.b[0].c", ("a", "b", 0, "c")),
        ('models."llama3.1:8b"', ("models", "llama3.1:8b")),
        ("a.0", ("a", "0")),
    ],
)
def test_parse_and_format_round_trip_key_path(text, path):
    assert keypath.parse_key_path(text) == path
    assert keypath.format_key_path(path) == text


@pytest.mark.parametrize("text", ["", "a.", "a..b", "a[x]", 'a."b'])
def test_parse_rejects_malformed_path(text):
    with assert_rejected("key-invalid"):
        keypath.parse_key_path(text)


def test_set_value_creates_parents_and_rejects_scalar_parent():
    data = {}
    keypath.set_value(data, ("a", 0, "b"), 1)
    with assert_rejected("wrong-type"):
        keypath.set_value(data, ("a", 0, "b", "c"), 2)
    assert data == {"a": [{"b": 1}]}


def test_remove_value_prunes_empty_parents():
    data = {"a": {"b": {"c": 1}}, "d": 2}
    keypath.remove_value(data, ("a", "b", "c"))
    assert data == {"d": 2}


def test_list_differences_reports_changed_type_and_added_leaf():
    differences = keypath.list_differences({"a": 1}, {"a": True, "b": {"c": 2}})
    assert list(differences) == [(("a",), 1, True), (("b", "c"), keypath.MISSING, 2)]
