"""Tests of `profman.cli.commands.models`."""

from tests.support import list_chat_requests


def test_models_lists_capabilities_without_chat_request(cli, ollama):
    rows = {
        row["name"]: (row["thinks"], row["trained"], row["hermes"])
        for row in cli("models", "--json").json["models"]
    }
    assert rows == {
        "plain": (False, 131072, True),
        "roomy": (True, 131072, True),
        "small": (True, 32768, False),
        "thinker:30b": (True, 131072, True),
    }
    assert "no, too small" in cli("models").out
    assert not list_chat_requests(ollama)


def test_models_sends_no_request_if_api_key_variable_is_unset(cli, ollama):
    assert cli("models", "--base-url", ollama.url, "--api-key-env", "UNSET").code == 1
    assert ollama.requests == []
