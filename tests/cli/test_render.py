"""Tests of `profman.cli.render`."""

import json

import pytest

from profman.cli.render import format_change, format_value, print_change_summaries
from profman.store.plan import Change

LONG_LIST = list("abcdefghij")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "(unset)"),
        ("a b", "a b"),
        ("", '""'),
        (" a", '" a"'),
        ("a\nb", r'"a\nb"'),
        (False, "false"),
    ],
)
def test_format_value_quotes_only_ambiguous_strings(value, expected):
    assert format_value(value) == expected


def test_format_change_distinguishes_zero_from_removal():
    assert format_change(Change("p", "k", 1, 0)) == "k: 1 → 0"
    assert format_change(Change("p", "k", 1, None)) == "k: removed (was 1)"


def test_print_change_summaries_groups_identical_changes(capsys):
    print_change_summaries([Change(name, "k", 1, 2) for name in "ab"], {})
    assert capsys.readouterr().out == "a, b\n  k: 1 → 2\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (None, LONG_LIST, "k: [10 items, with a, b, c and 7 more]"),
        (LONG_LIST, None, "k: removed (was [10 items, with a, b, c and 7 more])"),
        (LONG_LIST, [*LONG_LIST, "z"], "k: [10 items] → [11 items, with z]"),
        (LONG_LIST, ["a"], 'k: [10 items, with b, c, d and 6 more] → ["a"]'),
    ],
)
def test_format_change_abbreviates_long_list_to_differing_items(old, new, expected):
    assert format_change(Change("p", "k", old, new)) == expected


def test_format_change_prints_reordered_list_completely():
    assert json.dumps(LONG_LIST) in format_change(Change("p", "k", LONG_LIST[::-1], LONG_LIST))


def test_on_demand_list_is_complete_only_in_verbose_and_json_output(cli, liam):
    command = ("route", "set", "liam", "--toolsets", "on-demand", "--offline")
    assert "web_search" not in cli(*command, "--dry-run").out
    assert "web_search" in cli(*command, "--dry-run", "--verbose").out
    assert "web_search" in cli(*command, "--dry-run", "--json").out
    summary = cli(*command).out
    assert "items, with" in summary
    assert "web_search" not in summary
