"""Tests of `profman.planning.config_keys`."""

import pytest

from tests.support import (
    LEGACY_HERMES_VERSION,
    assert_rejected,
    get_finding_codes,
    get_finding_text,
)

URL = "http://127.0.0.1:1/v1"


def test_set_config_and_unset_config_accept_dotted_names_and_list_indexes(offline, home):
    home.create_profile("p", "toolsets: [a, b]\n")
    offline.set_config("p", "providers.custom.models.llama3.1:8b.timeout_seconds", "90")
    offline.set_config("p", "toolsets.1", "c")
    offline.unset_config("p", "toolsets[0]")
    assert home.read_config("p") == {
        "toolsets": ["c"],
        "providers": {"custom": {"models": {"llama3.1:8b": {"timeout_seconds": 90}}}},
    }


def test_set_config_handles_scalar_and_mapping_forms_of_model(offline, home):
    home.create_profile("block", "model: {default: a, provider: openrouter}\n")
    home.create_profile("bare", "model: a  # mine\n")
    offline.set_config("block", "model", "b")
    offline.set_config("bare", "model.provider", "openrouter")
    assert home.read_config("block")["model"] == {"default": "b", "provider": "openrouter"}
    assert home.read_file("bare") == "model:  # mine\n  default: a\n  provider: openrouter\n"


@pytest.fixture(autouse=True)
def _create_profile(home):
    home.create_local_profile("p", URL, "m")


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("model.streaming", "false", False),
        ("secrets.command.command", "pass show hermes", "pass show hermes"),
        ("voice.gpt_live.auth", "subscription", "subscription"),
        ("agent.reasoning_effort", "persistent", "persistent"),
        ("stt.cloud_trim_threshold_db", "-35", -35),
        ("local_runtime.enabled", "true", True),
        ("display.skin", "my-own", "my-own"),
    ],
)
def test_set_config_accepts_documented_setting(offline, key, text, expected):
    assert get_finding_codes(offline.set_config("p", key, text)) == []
    assert offline.load("p").get(key) == expected
    assert get_finding_codes(offline.check("p")) == []


@pytest.mark.parametrize(
    ("key", "text", "code", "expected"),
    [
        ("agent.brand_new", "1", "key-unknown", "agent.brand_new"),
        ("my_plugin.size", "1", "key-unknown", "my_plugin.size"),
        ("terminal.backend", "sprites", "value-unknown", "plugin"),
        ("display.busy_input_mode", "shout", "value-unknown", "queue"),
        ("memory.memory_char_limit", "auto", "wrong-type", "an integer"),
        ("agent.context_length", "65536", "key-misplaced", "model.context_length"),
        ("agent.compression.threshold", "0.5", "key-misplaced", "at compression.threshold"),
        ("tool_search.listing", "off", "key-misplaced", "tools.tool_search.listing"),
        ("max_spawn_depth", "2", "key-misplaced", "delegation.max_spawn_depth"),
        ("model.max_turns", "5", "key-inert", "agent.max_turns"),
    ],
)
def test_set_config_saves_unknown_setting_with_one_warning(offline, key, text, code, expected):
    result = offline.set_config("p", key, text)
    assert result.saved
    assert get_finding_codes(result) == get_finding_codes(result, "warning") == [code]
    assert expected in get_finding_text(result, code)


@pytest.mark.parametrize(
    ("key", "text", "code", "expected"),
    [
        ("agent.max_turnz", "5", "key-unknown", "agent.max_turns"),
        ("agnet.max_turns", "5", "key-unknown", "agent.max_turns"),
        ("model.contextLength", "65536", "key-unknown", "model.context_length"),
        ("model.streamng", "true", "key-unknown", "model.streaming"),
        ("terminal.backend", "dokcer", "wrong-type", "docker"),
        ("tts.provider", "elevenlab", "wrong-type", "elevenlabs"),
        ("database.journal_mode", "memory", "value-invalid", "wal"),
        ("memory.memory_char_limit", "lots", "value-invalid", "an integer"),
        ("agent.max_tokens", "500", "key-inert", "--max-tokens"),
    ],
)
def test_set_config_rejects_misspelled_key_or_invalid_value(
    offline, home, key, text, code, expected
):
    with assert_rejected(code, home) as caught:
        offline.set_config("p", key, text)
    assert expected in get_finding_text(caught.value, code)


def test_set_config_warns_of_key_added_in_1_0_only_on_0_19(offline, on_hermes):
    assert get_finding_codes(offline.set_config("p", "local_runtime.enabled", "true")) == []
    on_hermes(LEGACY_HERMES_VERSION)
    assert get_finding_codes(offline.set_config("p", "local_runtime.enabled", "false")) == [
        "key-unknown"
    ]


def test_set_config_writes_effort_override_for_model_name_with_dot(offline, home):
    offline.set_config("p", "agent.reasoning_overrides.llama3.1.effort", "fast")
    assert home.read_config("p")["agent"] == {
        "reasoning_overrides": {"llama3.1": {"effort": "fast"}}
    }
