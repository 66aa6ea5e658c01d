"""Tests of `profman.checks.config`."""

import pytest
from pytest import param

from tests.helpers.local_configs import URL, create_and_check_profile, create_fallback_config
from tests.support import (
    CURRENT_HERMES_VERSION,
    LEGACY_HERMES_VERSION,
    get_finding_codes,
    get_finding_text,
)


@pytest.mark.parametrize(
    ("config", "code", "expected"),
    [
        param({"mcp": {"git": {"command": "x"}}}, "key-inert", "mcp_servers", id="MCP under mcp"),
        param({"agent": {"presence_penalty": 1}}, "key-inert", "--fix", id="sampling"),
        param({"model": {"default": "m", "min_p": 0.05}}, "key-inert", "model.min_p", id="min_p"),
        param({"terminal": {"backend": "dokcer"}}, "wrong-type", "docker", id="backend"),
    ],
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_reports_key_that_hermes_ignores(offline, home, config, code, expected):
    assert expected in get_finding_text(create_and_check_profile(offline, home, config), code)


@pytest.mark.parametrize(
    ("key", "value"), [("kanban.max_in_progress", "3"), ("cron.output_retention", "-1")]
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_set_config_saves_valid_key_missing_from_defaults(offline, home, key, value):
    create_and_check_profile(offline, home)
    offline.set_config("p", key, value)
    assert offline.get_config("p", key).value == int(value)


@pytest.mark.usefixtures("old_or_no_hermes")
def test_set_config_warns_of_unknown_task(offline, home):
    create_and_check_profile(offline, home)
    assert "key-unknown" in get_finding_codes(
        offline.set_config("p", "auxiliary.banana.model", "m"), "warning"
    )


@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_reports_obsolete_keys_in_one_note(offline, home):
    obsolete_keys = {
        "memory": {"flush_min_turns": 6},
        "smart_model_routing": {"enabled": False},
        "auxiliary": {"session_search": {"provider": "auto", "model": ""}},
    }
    result = create_and_check_profile(offline, home, obsolete_keys)
    assert get_finding_codes(result) == []
    assert get_finding_codes(result, "note").count("key-unknown") == 1


@pytest.mark.parametrize(
    ("config", "code", "expected"),
    [
        ({"timezone": "Berlin"}, "wrong-type", "Europe/Berlin"),
        ({"display": {"busy_input_mode": "qeue"}}, "wrong-type", "queue"),
        ({"tts": {"provider": "elevenlab"}}, "wrong-type", "Did you mean elevenlabs"),
        ({"hooks": {"pre_tool": [{"command": "x"}]}}, "extension-skipped", "pre_tool_call"),
        ({"hooks": {"pre_tool_call": {"command": "x"}}}, "extension-skipped", "must be a list"),
        ({"hooks": {"pre_tool_call": ["x"]}}, "extension-skipped", "requires `command:`"),
        ({"mcp_servers": {"git": {"cmd": "x"}}}, "extension-skipped", "neither"),
        ({"mcp_servers": {"git": {"command": "npx -y git"}}}, "extension-skipped", "args"),
        (
            {"model": {"provider": "moa", "default": "council"}},
            "model-missing",
            "the default profile",
        ),
        ({"delegation": {"model": "a/${M:-c}:8b"}}, "variable-unexpanded", "'a/${M}:8b'"),
        ({"mcp_servers": {"git": {"command": "python server.py"}}}, "extension-skipped", "args"),
    ],
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_reports_value_that_hermes_ignores(offline, home, config, code, expected):
    assert expected in get_finding_text(create_and_check_profile(offline, home, config), code)


@pytest.mark.parametrize(
    "config",
    [
        {"timezone": "Europe/Berlin", "logging": {"level": "DEBUG"}},
        {"tts": {"provider": "my-plugin"}},
        {"hooks": {"pre_tool_call": [{"command": "echo $MY_VARIABLE ${FILE}"}]}},
        {"mcp_servers": {"git": {"command": "/My Tools - v2/git", "args": ["${userHome}"]}}},
        {"model": {"provider": "moa", "default": "council"}, "moa": {"presets": {"council": {}}}},
        {"fallback_providers": create_fallback_config(provider="custom")["fallback_providers"][0]},
    ],
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_accepts_valid_values(offline, home, config):
    assert get_finding_codes(create_and_check_profile(offline, home, config)) == []


def test_set_config_warns_if_other_key_takes_precedence(offline, home):
    home.create_profile("p", {"agent": {"max_turns": 30}})
    assert "agent.max_turns" in get_finding_text(
        offline.set_config("p", "max_turns", 7), "setting-overridden"
    )


def test_check_reports_section_of_misplaced_key(offline, home):
    home.create_local_profile("p", URL, "m", extra={"agent": {"compression": {"threshold": 0.5}}})
    assert "at compression.threshold" in get_finding_text(offline.check("p"), "key-misplaced")


def test_check_finds_no_secret_in_auth_mode(offline, home):
    modes = {"voice": {"gpt_live": {"auth": "auto"}, "grok_live": {"auth": "api_key"}}}
    home.create_local_profile("p", URL, "m", extra=modes)
    assert offline.check("p", fix=True).changes == []
    home.create_local_profile(
        "p", URL, "m", extra={"mcp_servers": {"a": {"url": URL, "auth": "me:hunter22"}}}
    )
    assert "secret-in-config" in get_finding_codes(offline.check("p"))


@pytest.mark.parametrize(
    "extra",
    [
        {"secrets": {"onepassword": {"env": {"OPENAI_API_KEY": "op://Private/OpenAI/api key"}}}},
        {"hooks": {"fail_closed_default": True}},
        {"platform_toolsets": {"cli": ["a2a"]}},
    ],
)
def test_check_accepts_example_config_from_hermes_manual(offline, home, extra):
    home.create_local_profile("p", URL, "m", extra=extra)
    assert get_finding_codes(offline.check("p")) == []


@pytest.mark.parametrize(
    ("version", "expected"),
    [(LEGACY_HERMES_VERSION, ["list-as-text"]), (CURRENT_HERMES_VERSION, [])],
)
def test_check_reports_text_allowlist_only_on_0_19(offline, home, on_hermes, version, expected):
    on_hermes(version)
    home.create_local_profile("p", URL, "m", extra={"command_allowlist": '["git *"]'})
    assert get_finding_codes(offline.check("p")) == expected


@pytest.mark.parametrize(
    "extra",
    [
        {"max_tokens": 500},
        {"agent": {"max_tokens": 500}},
        {"model": {"default": "m", "provider": "custom", "base_url": URL, "num_predict": 500}},
        {"delegation": {"model": "child", "max_tokens": 500}},
    ],
)
def test_fix_does_not_activate_inert_token_limit(offline, home, extra):
    home.create_local_profile("p", URL, "m", extra=extra)
    result = offline.check("p", fix=True)
    assert result.changes == []
    assert "--max-tokens" in get_finding_text(result, "key-inert")
    assert "model.max_tokens" not in get_finding_text(result, "key-inert")


@pytest.mark.parametrize(
    "config", [{"profile": "x"}, {"tools": {"disabled": []}}, {"compression": {"threshold_pct": 1}}]
)
def test_check_does_not_report_common_name_as_misplaced(offline, home, config):
    home.create_local_profile("p", "http://localhost:1/v1", "m", extra=config)
    assert "key-misplaced" not in get_finding_codes(offline.check("p"))
