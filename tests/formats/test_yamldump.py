"""Tests of `profman.formats.yamldump`."""

import pytest

from profman.formats.yamldump import dump_yaml, format_inline


def test_dump_yaml_indents_lists_and_writes_no_alias():
    shared = ["off"]
    assert dump_yaml({"b": shared, "a": shared}) == "b:\n  - 'off'\na:\n  - 'off'"


@pytest.mark.parametrize(
    ("value", "in_flow", "expected"),
    [("a,b", False, "a,b"), ("a,b", True, "'a,b'"), ({"a": [1]}, False, "{a: [1]}")],
)
def test_format_inline_writes_one_line_for_its_context(value, in_flow, expected):
    assert format_inline(value, in_flow=in_flow) == expected
