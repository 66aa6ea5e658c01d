"""Tests of `profman.cli.main`."""

from tests.support import create_unreachable_url


def test_usage_error_with_json_prints_only_json(cli):
    result = cli("list", "--unknown", "--json")
    assert (result.code, result.err, result.json["ok"]) == (2, "", False)
    assert result.json["findings"][0]["fix"] == "profman list --help"


def test_persona_set_prints_argument_order_if_arguments_are_swapped(cli, home):
    home.create_profile("p")
    assert "Expected argument order" in cli("persona", "set", "reasoner", "p").err


def test_cli_suggests_offline_flag_if_server_is_unreachable(cli, home):
    home.create_local_profile("p", create_unreachable_url(), "m")
    assert (
        "profman route set p --model other --offline"
        in cli("route", "set", "p", "--model", "other").err
    )
