"""Tests of `profman.features.config`."""

import pytest

from tests.support import assert_rejected, get_finding_text


def test_set_config_checks_new_model_live_and_keeps_tuning(pm, home, liam):
    pm.set_route("liam", temperature=0.3)
    with assert_rejected("window-too-small", home) as caught:
        pm.set_config("liam", "model.default", "thinker:30b")
    assert "profman route set liam --model thinker:30b" in get_finding_text(
        caught.value, "window-too-small"
    )
    pm.set_config("liam", "model.default", "roomy")
    assert pm.load("liam").routes["main"].body["temperature"] == 0.3


def test_set_config_rejects_provider_whose_key_would_reach_previous_host(pm, home, ollama):
    home.create_local_profile("p", ollama.url, "plain", env="DEEPSEEK_API_KEY=deep-key")
    with assert_rejected("key-leak", home):
        pm.set_config("p", "model.provider", "deepseek")
    assert ollama.requests == []


@pytest.mark.parametrize("secret", ["a b#c", "it's", 'q"q', "back\\slash\\n", "$HOME", "é=ü"])
def test_set_config_round_trips_special_characters_in_dotenv(offline, home, secret):
    from dotenv import dotenv_values

    home.create_profile("p", env="# keys\r\nexport A=1  # first\r\n\r\nB=2")
    offline.set_config("p", "A", secret)
    offline.set_config("p", "C", secret)
    assert dotenv_values(home.get_directory("p") / ".env") == {"A": secret, "B": "2", "C": secret}
    assert "  # first\r\n\r\nB=2\r\n" in home.read_file("p", ".env")


def test_replace_config_rejects_concurrent_change(offline, home):
    home.create_profile("p", "a: 2\n")
    with assert_rejected("changed-elsewhere", home):
        offline.replace_config("p", "agent: {}\n", original="a: 1\n")


def test_replace_config_checks_route_if_previous_file_was_unparsable(pm, home, ollama):
    home.create_profile("p", "model: [\n")
    text = f"model: {{default: roomy, provider: custom, base_url: '{ollama.url}'}}\nplugin_key: 1\n"
    with assert_rejected("model-missing", home):
        pm.replace_config("p", text.replace("roomy", "absent"))
    assert pm.replace_config("p", text).saved and home.read_file("p") == text


def test_set_config_updates_dotenv_copy_of_terminal_timeout(offline, home):
    home.create_profile("p", "terminal: {timeout: 60}\n", "TERMINAL_TIMEOUT=60\n")
    offline.replace_config("p", "terminal: {timeout: 90}\n")
    assert offline.load("p").dotenv == {"TERMINAL_TIMEOUT": "90"}
    offline.unset_config("p", "terminal.timeout")
    assert offline.load("p").dotenv == {}


def test_set_config_changes_model_despite_invalid_provider_entry(offline, home):
    url = "http://localhost:1/v1"
    home.create_local_profile(
        "p",
        url,
        "m",
        extra={"providers": {"profman": {"base_url": url, "default_model": "m", "extra_body": 5}}},
    )
    assert offline.set_config("p", "model.default", "other").saved
