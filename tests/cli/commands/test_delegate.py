"""Tests of `profman.cli.commands.delegate`."""

from tests.helpers.local_configs import OTHER_URL, VALID_CONFIG


def test_delegate_show_reports_absent_delegate(cli, home):
    home.create_profile("p", VALID_CONFIG)
    assert "p has no delegate" in cli("delegate", "show", "p").out


def test_delegate_show_names_source_profile_until_cleared(cli, home):
    home.create_profile("p", VALID_CONFIG)
    home.create_local_profile("q", OTHER_URL, "child")
    assert cli("delegate", "set", "p", "--to", "q", "--offline").code == 0
    assert "p's delegate, copied from q" in cli("delegate", "show", "p").out
    assert cli("delegate", "clear", "p", "--offline").code == 0
    assert "p has no delegate" in cli("delegate", "show", "p").out


def test_repeated_to_sets_team(cli, team_members):
    result = cli("delegate", "set", "router", "--to", "coder", "--to", "writer")
    assert "team: coder, writer" in result.out
    assert "get the API keys" in result.out


def test_repeated_to_with_one_profile_is_usage_error(cli, pm, team_members):
    result = cli("delegate", "set", "router", "--to", "coder", "--to", "Coder")
    assert result.code == 2
    assert "requires different profiles" in result.err
    assert pm.load("router").state.delegate_to == ""
