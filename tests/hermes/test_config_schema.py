"""Tests of `profman.hermes.config_schema`."""

import pytest

from tests.helpers.configs import COMMENTED_CONFIG

INVALID_VALUES = [
    *(("agent.max_turns", value) for value in ("many", "-5", "0", "2.5", "")),
    *(("model.context_length", value) for value in ("8192", "big", "-1")),
    ("model.max_tokens", "nan"),
    ("agent.reasoning_effort", "extreme"),
    ("approvals.mode", "maybe"),
    ("compression.enabled", "perhaps"),
    ("compression.threshold", "7"),
    ("terminal.timeout", "soon"),
    ("memory.memory_char_limit", "-3"),
    ("memory.memory_char_limit", "2.5"),
    ("model.base_url", "not a url"),
    ("model.provider", "olama"),
    ("model.api_mode", "telepathy"),
    ("toolsets", "[unclosed"),
    ("agent", "5"),
    ("agent.max_turns.x", "5"),
    ("a..b", "5"),
    ("providers.x.extra_body.temperature", "11"),
]


@pytest.mark.parametrize(
    ("key", "raw_value", "expected"),
    [
        ("model.default", "no", "no"),
        ("model.default", "1.5", "1.5"),
        ("model.context_length", "64k", 65536),
        ("model.context_length", "131,072", 131072),
        ("approvals.mode", "off", "off"),
        ("agent.reasoning_effort", "off", "none"),
        ("compression.enabled", "no", False),
        ("compression.threshold", ".75", 0.75),
        ("platform_toolsets.cli", '["file"]', ["file"]),
        ("platform_toolsets.cli", "file, web", ["file", "web"]),
        ("platform_toolsets.cli", "[]", []),
        ("telegram.allowed_chats", "-100123", "-100123"),
        ("display.personality", "a: b # c\nd", "a: b # c\nd"),
        ("mcp_servers.x.env.PORT", "0800", "0800"),
        ('providers.custom.models."llama3.1:8b".timeout_seconds', "90", 90),
    ],
)
def test_config_set_parses_value_as_type_of_key(cli, pm, home, key, raw_value, expected):
    home.create_profile("p", COMMENTED_CONFIG)
    assert cli("config", "set", "p", key, raw_value, "--offline").code == 0
    assert repr(pm.load("p").get(key)) == repr(expected)
    assert "Nothing to change" in cli("config", "set", "p", key, raw_value, "--offline").out


@pytest.mark.parametrize(("key", "value"), INVALID_VALUES)
@pytest.mark.usefixtures("old_hermes")
def test_config_set_rejects_invalid_value(cli, home, key, value):
    home.create_local_profile("p", "http://localhost:1/v1", "m")
    before = home.take_snapshot()
    assert cli("config", "set", "p", key, value, "--offline").code == 1
    assert home.take_snapshot() == before
