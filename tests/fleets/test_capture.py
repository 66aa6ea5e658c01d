"""Tests of `profman.fleets.capture`."""

import pytest

from profman import Profman
from tests.helpers.api_keys import create_profiles_with_distinct_keys
from tests.helpers.fleets import LARGE_FLEET, apply_sample_fleet, write_fleet
from tests.support import assert_rejected, get_finding_text


@pytest.fixture
def applied_fleet(pm, ollama, serve, monkeypatch):
    return apply_sample_fleet(pm, ollama, serve, monkeypatch)


@pytest.fixture
def profiles_with_distinct_keys(pm, serve, monkeypatch):
    create_profiles_with_distinct_keys(pm, serve, monkeypatch)


def test_captured_fleet_recreates_profiles_in_other_root(cli, pm, ollama, tmp_path):
    pm.apply(write_fleet(LARGE_FLEET.partition("\n[profiles.p2]")[0]))
    pm.capture(output="captured.toml")
    other = Profman(tmp_path / "other")
    other.apply("captured.toml")
    for name in ("front", "copy", "p1"):
        assert (other.load(name).config, other.load(name).persona) == (
            pm.load(name).config,
            pm.load(name).persona,
        )


def test_capture_of_published_config_has_no_drift(published, pm, home):
    home.create_profile("p", published.read_bytes())
    home.create_profile("q", published.read_bytes(), files={"SOUL.md": "Line\r\n\\ ''' \"\"\"\r\n"})
    pm.capture(output="fleet.toml")
    assert pm.apply("fleet.toml", check=True).changes == []
    assert pm.apply("fleet.toml", check=True).ok


def test_capture_writes_variable_names_instead_of_secrets(offline, home):
    home.create_local_profile("a", "http://localhost:1/v1", "m", api_key="inline-secret")
    home.create_local_profile("b", "http://localhost:2/v1", "m", env="K=env-secret", api_key="${K}")
    text = offline.capture().text
    assert "-secret" not in text and 'api_key_env = "K"' in text


def test_capture_reports_omitted_content(offline, home):
    config = "prefill_messages_file: /x/plain-secret\ncustom_providers: [{name: a, base_url: x, models: {1: {}}}]\n"
    home.create_profile(
        "p", config, "DB_PASS=plain-secret\n", {"SOUL.md": "Log in with plain-secret."}
    )
    result = offline.capture()
    assert "plain-secret" not in result.text
    assert all(
        name in get_finding_text(result, "capture-left-out")
        for name in ("SOUL.md", "custom_providers")
    )


def test_captured_fleet_recreates_secondary_slots_without_derived_models(
    applied_fleet, pm, ollama, tmp_path
):
    text = pm.capture(output="captured.toml").text
    assert ("-ctx" in text, "-key" in text, 'preset = "reasoning"' in text) == (False, False, True)
    assert pm.apply("captured.toml", check=True).ok
    ollama.models = {name: model for name, model in ollama.models.items() if "-ctx" not in name}
    (other := Profman(tmp_path / "other")).apply("captured.toml")
    assert (other.load("desk").config, other.load("desk").dotenv) == (
        pm.load("desk").config,
        pm.load("desk").dotenv,
    )
    assert other.capture().text == text


def test_capture_lists_variable_that_is_not_api_key(offline, home):
    home.create_local_profile(
        "a", "http://localhost:1/v1", "m", env="VAULT=/notes\nWEB_TOOLS_DEBUG=false\n"
    )
    assert 'variables = ["VAULT"]' in offline.capture().text


def test_capture_omits_mcp_server_with_secret_argument(offline, home):
    server = {"command": "docker", "args": ["run", "-e", "API_TOKEN=made-up-0123456789abcdef"]}
    home.create_profile("p", {"mcp_servers": {"gh": server, "git": {"command": "git-mcp"}}})
    captured = offline.capture()
    assert "mcp_servers.gh" not in captured.text and "git-mcp" in captured.text
    assert "mcp_servers.gh.command" in get_finding_text(captured, "capture-left-out")


def test_capture_assigns_distinct_variables_to_distinct_keys(pm, profiles_with_distinct_keys):
    captured = pm.capture(output="f.toml")
    assert captured.variables == {"a": ["LAB_KEY_FOR_A"], "b": ["LAB_KEY_FOR_B"]}
    assert pm.apply("f.toml").changes == []
    with assert_rejected("variable-unset"):
        Profman("elsewhere").apply("f.toml")
