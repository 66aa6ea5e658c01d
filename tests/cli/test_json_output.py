"""Tests of `profman.cli.json_output`."""

from datetime import date

import pytest

from profman.cli.json_output import to_json_data
from profman.store.plan import Change, Plan


def test_to_json_data_converts_non_json_types():
    value = {1: (date(2026, 1, 2), float("inf"), 0.5, None)}
    assert to_json_data(value) == {"1": ["2026-01-02", "inf", 0.5, None]}


def test_to_json_data_omits_unlisted_fields():
    change = Change("p", "k", 1, 2, variable="K")
    assert to_json_data(change) == {"profile": "p", "key": "k", "old": 1, "new": 2}


def test_to_json_data_rejects_unlisted_dataclass():
    with pytest.raises(TypeError, match="Plan"):
        to_json_data(Plan("summary"))
