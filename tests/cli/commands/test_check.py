"""Tests of `profman.cli.commands.check`."""

from tests.helpers.local_configs import LOCAL_CONFIG_TEMPLATE, create_and_check_profile


def test_check_exits_1_on_warning_with_fail_on_warning(cli, home):
    home.create_profile("p", LOCAL_CONFIG_TEMPLATE % ", timeout: 600")
    assert cli("check", "--all", "--offline").code == 0
    strict = cli("check", "--all", "--offline", "--fail-on", "warning", "--json")
    assert (strict.code, strict.json["ok"]) == (1, False)


def test_check_hides_notes_unless_verbose(cli, offline, home):
    create_and_check_profile(offline, home, {"memory": {"flush_min_turns": 6}})
    assert "1 note hidden" in cli("check", "p", "--offline").out
    assert "flush_min_turns" not in cli("check", "p", "--offline").out
    assert "flush_min_turns" in cli("check", "p", "--offline", "--verbose").out
