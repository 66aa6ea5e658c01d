"""Tests of `profman.cli.commands.secondary_slots`."""

from tests.helpers.local_configs import OTHER_URL, URL, create_fallback_config


def test_fallback_list_prints_fallbacks_until_cleared(cli, home):
    home.create_local_profile("p", URL, "m", extra=create_fallback_config(provider="custom"))
    _, row = cli("fallback", "list", "p").out.splitlines()
    assert row.split()[-2:] == ["f", OTHER_URL]
    cli("fallback", "clear", "p", "--offline")
    assert cli("fallback", "list", "p").out == "p has no fallback in this chain.\n"


def test_fallback_add_rejects_flag_of_main_slot(cli):
    assert "No such option" in cli("fallback", "add", "p", "--toolsets", "lean").err


def test_aux_clear_rejects_argument_that_is_profile_and_task(cli, home):
    home.create_profile("compression")
    assert "both a profile and an auxiliary task" in cli("aux", "clear", "compression").err
