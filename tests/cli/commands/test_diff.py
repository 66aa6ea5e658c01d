"""Tests of `profman.cli.commands.diff`."""

from tests.helpers.local_configs import VALID_CONFIG


def test_diff_with_one_name_compares_active_profile_to_it(cli, home):
    home.create_profile("default", {"timezone": "UTC"})
    home.create_profile("p", {"timezone": "CET"})
    assert cli("diff", "p").out == "timezone: UTC → CET\n"


def test_diff_reports_identical_profiles(cli, home):
    home.create_profile("a", VALID_CONFIG)
    home.create_profile("b", VALID_CONFIG)
    assert cli("diff", "a", "b").out == "The profiles have identical settings.\n"
