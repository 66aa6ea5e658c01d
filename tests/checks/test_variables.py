"""Tests of `profman.checks.variables`."""

import json

import pytest

from tests.helpers.local_configs import URL, create_and_check_profile
from tests.support import get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    ("key", "value", "variable", "expected_copy"),
    [
        ("backend", "local", "TERMINAL_ENV", "local"),
        ("docker_image", "new:1", "TERMINAL_DOCKER_IMAGE", "new:1"),
        ("docker_volumes", "a:b,c:d", "TERMINAL_DOCKER_VOLUMES", '["a:b", "c:d"]'),
    ],
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_set_config_updates_dotenv_copy_of_key(offline, home, key, value, variable, expected_copy):
    create_and_check_profile(offline, home, env=f"{variable}=docker\nTERMINAL_SSH_HOST=kept\n")
    offline.set_config("p", f"terminal.{key}", value)
    assert offline.load("p").dotenv == {variable: expected_copy, "TERMINAL_SSH_HOST": "kept"}


@pytest.mark.usefixtures("old_hermes")
def test_set_config_to_same_value_updates_stale_dotenv_copy(offline, home):
    create_and_check_profile(
        offline, home, {"terminal": {"backend": "local"}}, "TERMINAL_ENV=docker\n"
    )
    offline.set_config("p", "terminal.backend", "local")
    assert home.read_file("p", ".env") == "TERMINAL_ENV=local\n"


def test_set_config_keeps_variable_that_key_references(offline, home):
    create_and_check_profile(offline, home, env="TERMINAL_SSH_HOST=kept\n")
    offline.set_config("p", "terminal.ssh_host", "${TERMINAL_SSH_HOST}")
    assert home.read_file("p", ".env") == "TERMINAL_SSH_HOST=kept\n"


@pytest.mark.parametrize("environ", [{"GH_TOKEN": "made-up-12345"}, {}], ids=["set", "unset"])
def test_set_config_to_reference_removes_dotenv_copy(offline, home, monkeypatch, environ):
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    create_and_check_profile(offline, home, env="TERMINAL_DOCKER_ENV={}\n")
    offline.set_config("p", "terminal.docker_env.GH_TOKEN", "${GH_TOKEN}")
    assert home.read_file("p", ".env") == ""


def test_set_config_serializes_date_as_string_in_dotenv_copy(offline, home):
    home.create_profile(
        "p", "terminal: {docker_env: {D: 2024-01-01}}\n", "TERMINAL_DOCKER_ENV={}\n"
    )
    offline.set_config("p", "terminal.docker_env.X", "y")
    assert json.loads(offline.load("p").dotenv["TERMINAL_DOCKER_ENV"]) == {
        "D": "2024-01-01",
        "X": "y",
    }


@pytest.mark.parametrize("reference", ["$MY_KEY", "env:MY_KEY", "{{MY_KEY}}", "%MY_KEY%", "MY_KEY"])
def test_check_fix_repairs_wrong_reference_syntax(offline, home, reference):
    home.create_local_profile("p", URL, "m", "MY_KEY=made-up-key\n", api_key=reference)
    assert "${MY_KEY}" in get_finding_text(offline.check("p"), "variable-unexpanded")
    assert get_finding_codes(offline.check("p", fix=True)) == []
    assert offline.load("p").routes["main"].api_key == "made-up-key"


@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_reports_dotenv_copy_that_overrides_key(offline, home):
    result = create_and_check_profile(
        offline, home, {"terminal": {"backend": "local"}}, "TERMINAL_ENV=docker\n"
    )
    assert "unset p TERMINAL_ENV" in get_finding_text(result, "setting-overridden")


@pytest.mark.parametrize(("name", "level"), [("p", "error"), ("default", "warning")])
@pytest.mark.usefixtures("later_hermes")
def test_check_reports_variable_set_only_in_shell(offline, home, ollama, monkeypatch, name, level):
    monkeypatch.setenv("X", "made-up-key")
    home.create_local_profile(name, ollama.url, "roomy", api_key="${X}")
    assert get_finding_codes(offline.check(name), level) == ["variable-unset"]


@pytest.mark.usefixtures("later_hermes")
def test_check_and_capture_keep_secret_command_without_running_it(pm, home, ollama, tmp_path):
    command = {"enabled": True, "command": f"touch {tmp_path / 'ran'}"}
    home.create_local_profile(
        "p", ollama.url, "roomy", extra={"secrets": {"command": command}}, api_key="${X}"
    )
    result = pm.check("p")
    assert get_finding_codes(result) == []
    assert "secrets.command" in get_finding_text(result, "not-checked")
    assert "touch" in pm.capture("p").text
    assert (ollama.requests, (tmp_path / "ran").exists()) == ([], False)
