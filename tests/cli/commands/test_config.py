"""Tests of `profman.cli.commands.config`."""

import io
import sys

import pytest

from tests.helpers.configs import COMMENTED_CONFIG


def test_config_set_changes_only_edited_line(cli, home):
    home.create_profile("p", COMMENTED_CONFIG)
    outcome = cli("config", "set", "p", "agent.max_turns", "40")
    assert (outcome.code, "agent.max_turns: 9 → 40" in outcome.out) == (0, True)
    assert home.read_file("p") == COMMENTED_CONFIG.replace("9  # 8", "40  # 8")
    assert cli("config", "get", "p", "agent.max_turns").out == "40\n"


@pytest.mark.parametrize(
    "invalid_yaml",
    [
        "broken: [unclosed",
        "a: 1\n  b: 2",
        "a:\n\tb: 1",
        'a: "open',
        "a: *nowhere",
        "a: 1\n---\nb: 2",
        "- a list",
        "a: \x00",
        "a: !!python/name:os.system",
        "a: 2020-13-45",
    ],
)
def test_config_set_leaves_unparsable_file_unchanged_despite_force(cli, home, invalid_yaml):
    home.create_profile("p", invalid_yaml)
    outcome = cli("config", "set", "p", "agent.max_turns", "5", "--force")
    assert (outcome.code, "config.yaml, line " in outcome.err, home.read_file("p")) == (
        1,
        True,
        invalid_yaml,
    )


def test_config_set_suggests_replacement_for_misspelt_or_ignored_key(cli, home):
    home.create_profile("p", COMMENTED_CONFIG)
    assert "Did you mean agent.max_turns?" in cli("config", "set", "p", "agent.max_turn", "5").err
    assert "route set p --temperature" in cli("config", "set", "p", "model.temperature", "0.2").err
    assert home.read_file("p") == COMMENTED_CONFIG
    assert cli("config", "set", "p", "agent.max_turn", "5", "--force").code == 0
    assert cli("config", "unset", "p", "agent.max_turn").code == 0
    assert home.read_file("p") == COMMENTED_CONFIG + "\n" * home.read_file("p").endswith("\n")


def test_config_set_stores_secrets_in_dotenv_and_masks_output(cli, home, monkeypatch):
    home.create_profile("p", "delegation:\n  max_iterations: 5\n")
    outcomes = [cli("config", "set", "p", "delegation.api_key", "first-secret")]
    monkeypatch.setattr(sys, "stdin", io.StringIO("second-secret\n"))
    outcomes += [cli("config", "set", "p", "OPENAI_API_KEY")]
    outcomes += [
        cli("config", "set", "p", "mcp_servers.x.headers.Authorization", "Bearer third-secret")
    ]
    outcomes += [
        cli(*args.split(), "--json")
        for args in (
            "config get p delegation",
            "config get p OPENAI_API_KEY",
            "show p",
            "history",
            "undo --dry-run",
        )
    ]
    assert [outcome.code for outcome in outcomes] == [0] * 8
    assert "-secret" not in "".join(outcome.text for outcome in outcomes) + home.read_file("p")
    assert home.read_config("p")["delegation"]["api_key"] == "${PROFILE_DELEGATION_API_KEY}"
    assert cli("config", "get", "p", "delegation.api_key", "--reveal").out == "first-secret\n"
    assert (
        sys.platform == "win32"
        or (home.get_directory("p") / ".env").stat().st_mode & 0o777 == 0o600
    )


def test_config_set_does_not_expand_variable_reference(cli, home, monkeypatch):
    monkeypatch.setenv("K", "from-the-shell")
    home.create_local_profile("p", "http://localhost:1/v1", "m", api_key="${K}")
    outcome = cli("config", "set", "p", "agent.max_turns", "5")
    assert outcome.code == 0
    file_contents = b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    assert (
        home.read_config("p")["model"]["api_key"],
        "from-the-shell" in outcome.text + file_contents.decode(),
    ) == ("${K}", False)


def test_config_set_on_multiple_profiles_is_atomic(cli, home):
    for name in ("a1", "a2", "b"):
        home.create_profile(name, "agent: {max_turns: 1}\n")
    assert cli("config", "set", "a*", "agent.max_turns", "2").out.startswith(
        "a1, a2\n  agent.max_turns: 1 → 2"
    )
    home.create_profile("c", "agent: [")
    assert cli("config", "set", "--all", "agent.max_turns", "3").code == 1
    assert [home.read_config(name)["agent"]["max_turns"] for name in ("a1", "a2", "b")] == [2, 2, 1]


def test_config_set_suggests_flag_for_tuning_name(cli, liam):
    assert "profman route set --temperature VALUE" in cli("config", "set", "temperature", "0.5").err


def test_config_set_accepts_name_equals_value(cli, offline, home):
    home.create_profile("p")
    assert "made-up" not in cli("config", "set", "p", "OPENROUTER_API_KEY=MADE-UP-1").text.lower()
    assert offline.load("p").dotenv == {"OPENROUTER_API_KEY": "MADE-UP-1"}


@pytest.mark.parametrize(
    "arguments", ["get p K=made-up-1", "unset p K=made-up-1", "set p K=made-up-1 x"]
)
def test_config_error_omits_secret_value(cli, home, arguments):
    home.create_profile("p")
    outcome = cli("config", *arguments.split())
    assert outcome.code == 1
    assert "made-up" not in outcome.text
