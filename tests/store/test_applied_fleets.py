"""Tests of `profman.store.applied_fleets`."""

from pathlib import Path

import pytest

from profman.store.applied_fleets import read_applied_fleets, record_applied_fleet
from tests.helpers.fleets import write_fleet


def test_record_applied_fleet_replaces_only_profiles_of_same_fleet(root):
    path = Path(write_fleet(""))
    record_applied_fleet(root, Path("other.toml"), {"c": {}})
    record_applied_fleet(root, path, {"a": {}, "b": {}})
    record_applied_fleet(root, path, {"b": {"model": "m"}})
    assert read_applied_fleets(root, ["a", "b", "c"]) == {
        "b": (str(path.absolute()), {}),
        "c": (str(Path("other.toml").absolute()), {}),
    }


def test_record_applied_fleet_stores_table_if_path_is_not_regular_file(root, tmp_path):
    record_applied_fleet(root, tmp_path / "pipe", {"a": {"model": "m"}})
    assert read_applied_fleets(root, ["a"])["a"][1] == {"model": "m"}


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 2, "profiles": {"a": ["f", {}]}}'])
def test_read_applied_fleets_ignores_invalid_or_newer_file(root, text):
    (root.private_directory / "fleets.json").write_text(text)
    assert read_applied_fleets(root, ["a"]) == {}
