"""Tests of `profman.checks.static`."""

import pytest
import yaml

from tests.helpers.local_configs import LOCAL_CONFIG_TEMPLATE, URL, VALID_CONFIG
from tests.support import get_finding_codes, get_finding_text, posix_only


@pytest.mark.parametrize(
    ("config", "level", "code", "expected", "repairable"),
    [
        (VALID_CONFIG + "agent: {max_turn: 5}", "warning", "key-typo", "agent.max_turns", False),
        (VALID_CONFIG + "agent: {max_turns: many}", "error", "wrong-type", "an integer", False),
        (VALID_CONFIG + "agent: [1]", "error", "wrong-type", "section", False),
        (VALID_CONFIG + "agent: {reasoning_effort: hgih}", "error", "wrong-type", "high", False),
        (
            LOCAL_CONFIG_TEMPLATE % ", context_length: 128K",
            "error",
            "wrong-type",
            "context_length",
            True,
        ),
        (VALID_CONFIG + "toolsets: '[\"file\"]'", "error", "list-as-text", "toolsets", True),
        (
            VALID_CONFIG + "agent: {max_turns: 1}\nagent: {max_turns: 2}",
            "warning",
            "key-duplicate",
            "line 2",
            True,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", timeout: 600",
            "warning",
            "key-inert",
            "providers.custom.request_timeout_seconds",
            False,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", temperature: 0.2",
            "warning",
            "key-inert",
            "Hermes ignores model.temperature",
            True,
        ),
        (VALID_CONFIG + "max_tokens: 2000", "warning", "key-inert", "--max-tokens", False),
        (VALID_CONFIG + "my_plugin: {a: 1}", "note", "key-unknown", "my_plugin", False),
        (
            LOCAL_CONFIG_TEMPLATE % ", api_key: '${NOPE}'",
            "warning",
            "variable-unset",
            "NOPE",
            False,
        ),
        ("model: {default: m, provider: ollama}", "error", "url-missing", "OpenRouter", False),
        (
            "model: {default: m, provider: custom, base_url: 'localhost:1'}",
            "error",
            "url-invalid",
            "http://",
            False,
        ),
        (
            "model: {default: m, provider: openai}",
            "warning",
            "provider-unknown",
            "openai-api",
            False,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", context_length: 8192",
            "error",
            "context-below-floor",
            "will not start",
            True,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", ollama_num_ctx: 8192",
            "error",
            "context-below-floor",
            "ollama_num_ctx",
            True,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", context_length: 65536, max_tokens: 70000",
            "warning",
            "budget-too-large",
            "70,000",
            False,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", api_mode: codex_responses",
            "warning",
            "route-leftover",
            "api_mode",
            True,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", api_mode: anthropic_messages",
            "warning",
            "route-leftover",
            "api_mode",
            False,
        ),
        (
            "model: {default: m, provider: deepseek, base_url: 'http://old:1/v1'}",
            "warning",
            "route-leftover",
            "sends the API key",
            False,
        ),
        (
            LOCAL_CONFIG_TEMPLATE % ", api_key: a-real-key",
            "warning",
            "secret-in-config",
            "model.api_key",
            True,
        ),
        (
            VALID_CONFIG + "agent: {system_prompt: Be a pirate}",
            "warning",
            "persona-overridden",
            "agent.system_prompt",
            False,
        ),
        ("model:\n  default: m\n provider: x", "error", "file-unparsable", "line 3", False),
        ("just words", "error", "file-unparsable", "key: value", False),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_invalid_config_and_repairs_it_if_repairable(
    offline, home, config, level, code, expected, repairable
):
    home.create_profile("p", config, "DEEPSEEK_API_KEY=deep-key", {"SOUL.md": "Be brief."})
    result = offline.check("p")
    assert code in get_finding_codes(result, level)
    assert expected in get_finding_text(result, code)
    assert "a-real-key" not in str(result)
    fixed = offline.check("p", fix=True)
    assert (code not in get_finding_codes(fixed, level), home.read_file("p") != config) == (
        repairable,
        repairable,
    )


@posix_only
def test_check_fix_restricts_env_file_mode_and_undo_restores_it(offline, home):
    env = home.create_profile("p", VALID_CONFIG, "A_KEY=secret") / ".env"
    env.chmod(0o644)
    assert get_finding_codes(offline.check("p")) == ["file-mode"]
    offline.check("p", fix=True)
    assert env.stat().st_mode & 0o777 == 0o600
    offline.undo()
    assert env.stat().st_mode & 0o777 == 0o644


def test_check_warns_of_standalone_profile_if_hermes_is_installed(offline, request):
    offline.create("p", runtime="standalone", preset="reasoning", model="m")
    assert get_finding_codes(offline.check("p")) == []
    request.getfixturevalue("hermes_on_path")
    assert get_finding_codes(offline.check("p")) == ["standalone-only"]


@pytest.mark.usefixtures("old_hermes")
def test_check_reports_only_list_as_text_errors_on_published_configs(published, offline, home):
    """Count the lists stored as strings with PyYAML, independently of profman."""
    home.create_profile("p", published.read_bytes())
    config = yaml.safe_load(published.read_bytes())
    candidates = [
        *config.values(),
        *config.get("platform_toolsets", {}).values(),
        *(config.get("agent") or {}).values(),
        *(config.get("skills") or {}).values(),
    ]
    stored_as_text = [
        value for value in candidates if isinstance(value, str) and value.startswith("[")
    ]
    assert get_finding_codes(offline.check("p"), "error") == ["list-as-text"] * len(stored_as_text)


def test_check_reports_port_shared_by_two_profiles(offline, home):
    for name in "ab":
        home.create_local_profile(name, URL, "m", "API_SERVER_PORT=8642\n")
    assert "API_SERVER_PORT" in get_finding_text(offline.check("*"), "token-shared")
