"""Tests of `profman.hermes.titles`."""

import pytest

from profman.hermes import titles


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({}, True),
        ({"model": "m"}, True),
        ({"model": "other"}, False),
        ({"enabled": False}, False),
        ({"model_upgrade_enabled": False}, False),
    ],
)
def test_is_title_sent_to(pm, home, task, expected):
    home.create_profile("p", {"auxiliary": {"title_generation": task}})
    assert titles.is_title_sent_to(pm.load("p").settings, "m") is expected
