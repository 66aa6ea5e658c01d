"""Tests of `profman.cli.commands.route`."""

import pytest

from tests.helpers.local_configs import VALID_CONFIG


@pytest.mark.parametrize(("selection", "expected"), [("a", [7, None]), ("--all", [7, 7])])
def test_route_set_changes_only_selected_profiles(cli, home, selection, expected):
    for name in "ab":
        home.create_profile(name, VALID_CONFIG)
    assert cli("route", "set", selection, "--max-turns", 7, "--offline").code == 0
    assert [home.read_config(name).get("agent", {}).get("max_turns") for name in "ab"] == expected


def test_route_set_rejects_non_numeric_temperature(cli, home):
    home.create_profile("p", VALID_CONFIG)
    assert cli("route", "set", "p", "--temperature", "high", "--offline").code == 2
    assert home.read_file("p") == VALID_CONFIG
