"""Tests of `profman.cli.commands.fleet`."""

import tomllib

from tests.helpers.fleets import write_fleet
from tests.helpers.local_configs import VALID_CONFIG


def test_capture_prints_only_profile_selected_by_profile_option(cli, home):
    home.create_profile("a", VALID_CONFIG)
    home.create_profile("b", VALID_CONFIG)
    assert list(tomllib.loads(cli("-p", "b", "capture").out)["profiles"]) == ["b"]


def test_apply_check_exits_1_on_drift_without_saving(cli, home):
    home.create_profile("p", VALID_CONFIG)
    fleet = write_fleet('[profiles.p]\nconfig = { timezone = "UTC" }\n')
    result = cli("apply", fleet, "--check", "--offline")
    assert result.code == 1
    assert "timezone" in result.text
    assert home.read_file("p") == VALID_CONFIG
