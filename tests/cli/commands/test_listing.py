"""Tests of `profman.cli.commands.listing`."""

import pytest

from tests.helpers.local_configs import URL


def test_list_suggests_create_if_root_is_empty(cli):
    assert "profman create NAME" in cli("list").out


def test_list_marks_active_profile_and_omits_empty_columns(cli, home):
    home.create_local_profile("default", URL, "m")
    header, row = cli("list").out.splitlines()
    assert header.split() == ["PROFILE", "RUNTIME", "MODEL", "SERVER"]
    assert row.split() == ["*", "default", "hermes", "m", "127.0.0.1:1"]


def test_list_prints_repair_hint_only_if_run_as_default_command(cli, home):
    home.create_profile("p", "model: [\n")
    assert "To repair the errors" in cli().out
    assert "To repair the errors" not in cli("list").out


@pytest.mark.parametrize(
    ("yaml_text", "printed", "value"),
    [
        ("' Höhle 研究 '", "Höhle 研究", "Höhle 研究"),
        (r'"[red]A\e[2J\nB\u202e"', r"[red]A\x1b[2J B\u202e", "[red]A\x1b[2J\nB\u202e"),
        ("2027", "2027", "2027"),
    ],
)
def test_list_prints_display_name_as_plain_text(cli, home, yaml_text, printed, value):
    home.create_local_profile("p", URL, "m", files={"profile.yaml": f"display_name: {yaml_text}"})
    header, row = cli("list").out.splitlines()
    assert row[header.index("DISPLAY NAME") :] == printed
    assert cli("list", "--json").json["profiles"][0]["display_name"] == value


@pytest.mark.parametrize("content", ["display_name: [", "- a", b"\xff", r'display_name: "\ud800"'])
def test_list_prints_profile_with_invalid_description_file(cli, home, content):
    home.create_local_profile("p", URL, "m", files={"profile.yaml": content})
    result = cli("list")
    assert (result.code, result.err) == (0, "")
    assert "hermes" in result.out
