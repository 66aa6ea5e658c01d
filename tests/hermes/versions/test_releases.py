"""Tests of `profman.hermes.versions.releases`."""

import pytest

from profman.hermes.versions.releases import is_legacy, parse_release


@pytest.mark.parametrize(
    ("version", "expected"), [("v1.0.7+abc", (1, 0, 7)), ("0.21", (0, 21, 0)), ("1", ()), ("", ())]
)
def test_parse_release_returns_three_numbers_or_empty_tuple(version, expected):
    assert parse_release(version) == expected


@pytest.mark.parametrize(
    ("version", "config_version", "expected"),
    [("0.21.2", 43, True), ("0.21.3", 0, False), ("0.19.0", 44, False), ("", 0, True)],
)
def test_is_legacy_compares_release_and_config_version(version, config_version, expected):
    assert is_legacy(version, config_version) is expected
