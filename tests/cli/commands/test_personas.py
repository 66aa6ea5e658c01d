"""Tests of `profman.cli.commands.personas`."""

from tests.helpers.local_configs import VALID_CONFIG


def test_persona_set_with_only_template_targets_active_profile(cli, home):
    home.create_profile("default", VALID_CONFIG)
    assert cli("persona", "set", "reasoner", "--offline").code == 0
    assert cli("show", "--json").json["persona"] == "reasoner"


def test_persona_show_reports_blank_persona_on_stderr(cli, home):
    home.create_profile("p", files={"SOUL.md": " \n"})
    result = cli("persona", "show", "p")
    assert (result.out, result.err) == ("", "p has no persona.\n")
