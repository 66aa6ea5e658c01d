"""Tests of `profman.store.hermes_code.evaluator`."""

import pytest

from profman.store.hermes_code.evaluator import UNKNOWN, UNKNOWN_KEYS, SourceTree
from tests.fake_checkout import write_files


def evaluate_source(directory, source):
    """Return the value of the global `VALUE` in a module with the text `source`."""
    write_files(directory, {"main.py": source})
    return SourceTree(directory).load_module("main").get_value("VALUE")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A = 2\nVALUE = {k: A * 3 for k in 'ab' if k != 'b'}", {"a": 6}),
        ("def f(a, b='y'):\n    return f'{a}-{b}'\nVALUE = f('x')", "x-y"),
        ("class C:\n    a: int\nVALUE = C(5).a", 5),
        ("import os\nVALUE = os.getenv('HOME', 'default')", "default"),
    ],
)
def test_get_value_evaluates_supported_syntax(tmp_path, source, expected):
    assert evaluate_source(tmp_path, source) == expected


def test_get_value_follows_import_without_executing_module(tmp_path):
    write_files(tmp_path, {"other.py": "raise SystemExit\nA = [1]"})
    assert evaluate_source(tmp_path, "from other import A\nVALUE = [*A, 2]") == [1, 2]


@pytest.mark.parametrize(
    "source",
    [
        "VALUE = (",
        "VALUE = A\nA = VALUE",
        "VALUE = 1 / 0",
        "VALUE = 'a' * 1000000",
        "def f():\n    return f()\nVALUE = f()",
    ],
)
def test_get_value_returns_unknown_for_invalid_or_unbounded_source(tmp_path, source):
    assert evaluate_source(tmp_path, source) is UNKNOWN


def test_get_value_keeps_known_dict_items_if_unpacked_mapping_is_unknown(tmp_path):
    value = evaluate_source(tmp_path, "VALUE = {'a': 1, **load()}")
    assert value == {"a": 1, UNKNOWN_KEYS: UNKNOWN}
