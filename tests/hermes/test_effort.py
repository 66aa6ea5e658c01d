"""Tests of `profman.hermes.effort`."""

import pytest

from profman.hermes.effort import find_nearest_effort


@pytest.mark.parametrize(
    ("effort", "supported", "expected"),
    [
        ("high", ["low", "medium", "xhigh"], "xhigh"),
        ("medium", ["low", "max"], "max"),
        ("max", ["low", "high"], "high"),
        ("low", ["none", "minimal", "medium"], "minimal"),
        ("minimal", ["none", "high"], "high"),
        ("none", ["low", "high"], "low"),
        ("high", ["none"], None),
    ],
)
def test_find_nearest_effort_selects_supported_level(effort, supported, expected):
    assert find_nearest_effort(effort, supported) == expected
