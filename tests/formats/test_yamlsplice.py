"""Tests of `profman.formats.yamlsplice`."""

import pytest

from profman.formats.yamledit import rewrite_yaml
from profman.formats.yamlsplice import YamlSplicer
from profman.formats.yamltree import parse_tree


def test_apply_next_edit_changes_only_first_difference():
    text = "a: 1\nb: 2\n"
    splicer = YamlSplicer(text, parse_tree(text, "file"))
    assert splicer.apply_next_edit({"a": 3, "b": 4}, ()) == "a: 3\nb: 2\n"
    assert splicer.apply_next_edit({"a": 1, "b": 2}, ()) is None


@pytest.mark.parametrize(
    ("before", "desired", "after"),
    [
        ("? a\n", {"a": 1}, "? a\n: 1\n"),
        ("? a  # x: y\nb: 2\n", {"a": 1, "b": 2}, "? a  # x: y\n: 1\nb: 2\n"),
        ("? a  # x: y\n: 1  # why\n", {"a": 2}, "? a  # x: y\n: 2  # why\n"),
        ("? a\n: 1\n", {"a": {"b": 2}}, "? a\n:\n  b: 2\n"),
        ("? a\n: 1\n", {"a": 1, "b": 2}, "? a\n: 1\nb: 2\n"),
        ("b: 2\n? a\n: 1\n", {"b": 2}, "b: 2\n"),
        ("? a\n# about b\nb: 2  # why\n", {"b": 2}, "# about b\nb: 2  # why\n"),
        ("m:\n  ? a\nb: 2\n", {"m": {"a": None, "c": 3}, "b": 2}, "m:\n  ? a\n  c: 3\nb: 2\n"),
        ("m:\n  ? a\nb: 2  # why\n", {"m": 1, "b": 2}, "m: 1\nb: 2  # why\n"),
        ("m:\n- ? a\n- b\n", {"m": [{"a": None}]}, "m:\n- ? a\n"),
        ("m:\n- ? a\n  ? b\n", {"m": [{"b": None}]}, "m:\n- ? b\n"),
        ("m: {? a : 1, ? b : 2}\n", {"m": {"b": 2}}, "m: {? b : 2}\n"),
        ("m: {? a : 1, ? b : 2}\n", {"m": {"a": 1}}, "m: {? a : 1}\n"),
        ("m: {? a}\n", {"m": {"a": 1}}, "m: {? a: 1}\n"),
    ],
)
def test_rewrite_edits_explicit_key(before, desired, after):
    assert rewrite_yaml(before, desired, "file") == after


def test_rewrite_removes_long_key_that_it_wrote_as_explicit_key():
    text = rewrite_yaml("a: 1\n", {"a": 1, "k" * 200: 2}, "file")
    assert "? k" in text
    assert rewrite_yaml(text, {"a": 1}, "file") == "a: 1\n"


def test_rewrite_merges_duplicates_of_explicit_key():
    before = "? a\n: b: 1\n? a\n: c: 2\n"
    after = rewrite_yaml(before, {"a": {"b": 1, "c": 2}}, "file", deduplicate=[("a",)])
    assert after == "? a\n: c: 2\n  b: 1\n"
