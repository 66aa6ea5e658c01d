"""Tests of `profman.verification.prefix_trace`."""

import time
from pathlib import Path

import pytest

from tests.helpers.sessions import DEFAULT_TOOLS, build_tools, record_session
from tests.support import get_finding_codes, get_finding_text, list_chat_requests, posix_only

pytestmark = posix_only
MCP_CONFIG = {"mcp_servers": {"tides": {"command": "tide-server"}}}


def get_system_prompt(server):
    return list_chat_requests(server)[-1]["messages"][0]["content"]


@pytest.mark.parametrize("name", ["nemo", "default"])
def test_prefix_has_real_paths_and_unredacted_files(pm, home, ollama, fake_hermes, tmp_path, name):
    files = {"SOUL.md": "Say s3cret-value-42.", "memories/USER.md": "Likes tea."}
    env = "TEA_API_KEY=s3cret-value-42\n"
    directory = home.create_local_profile(name, ollama.url, "plain", env, files)
    assert pm.warm(name, directory=tmp_path).profiles[0].origin == "rehearsal"
    lines = get_system_prompt(ollama).splitlines()
    assert lines[:2] == ["Say s3cret-value-42.", "Likes tea."]
    assert lines[2].endswith(f" in {directory}, of the user {Path.home()}.")
    assert lines[3] == f"Working in {tmp_path} on cli with completion, tools."
    assert "copy0" not in lines[2]
    assert fake_hermes.list_leftovers() == []


def test_copy_keeps_prompt_settings_and_drops_commands(pm, home, ollama, fake_hermes):
    extra = {
        "terminal": {"timeout": 240, "backend": "docker"},
        "hooks": {"on_session_start": [{"command": "notify"}]},
        "skills": {"external_dirs": ["~/shared"]},
        **MCP_CONFIG,
    }
    home.create_local_profile("nemo", ollama.url, "plain", extra=extra)
    text = get_finding_text(pm.warm("nemo"), "prefix-incomplete")
    assert "MCP servers, terminal.backend" in text
    config = fake_hermes.get_calls("chat")[0]["config"]
    assert config["terminal"] == {"timeout": 240}
    assert config["skills"] == {"external_dirs": [str(Path.home() / "shared")]}
    assert config.keys().isdisjoint({"hooks", "mcp_servers"})


def test_recorded_tools_complete_traced_prefix(pm, home, ollama, fake_hermes):
    directory = home.create_local_profile("nemo", ollama.url, "plain", extra=MCP_CONFIG)
    tools = build_tools(*DEFAULT_TOOLS, "mcp__tides__get_tide")
    record_session(
        directory, model="plain", tools=tools, version="1.1.0", started_at=time.time() - 60
    )
    result = pm.warm("nemo")
    assert "prefix-incomplete" not in get_finding_codes(result)
    assert "Profile nemo" in get_system_prompt(ollama)
    assert list_chat_requests(ollama)[-1]["tools"] == tools


def test_recorded_tools_are_not_used_after_plugin_is_removed(pm, home, ollama, fake_hermes):
    extra = {"plugins": {"enabled": ["knots"]}}
    directory = home.create_local_profile("nemo", ollama.url, "plain", extra=extra)
    (directory / "plugins/knots").mkdir(parents=True)
    tools = build_tools(*DEFAULT_TOOLS, "tie_knot")
    record_session(directory, model="plain", tools=tools, version="1.1.0", started_at=time.time())
    pm.warm("nemo")
    assert list_chat_requests(ollama)[-1]["tools"] == tools
    (directory / "plugins/knots").rmdir()
    pm.warm("nemo")
    assert "tie_knot" not in str(list_chat_requests(ollama)[-1])


def test_session_of_another_hermes_build_is_not_reused(pm, liam, fake_hermes):
    record_session(liam, model="plain", cwd=str(Path.cwd()), version="1.0.7")
    assert pm.warm("liam").profiles[0].origin == "rehearsal"


def test_failed_trace_reports_output_and_sends_nothing(pm, liam, ollama, fake_hermes):
    fake_hermes.set_behaviour(rejected_models=["plain"], error="No provider.")
    result = pm.warm("liam")
    assert not result.ok
    assert "No provider." in get_finding_text(result, "not-checked")
    assert list_chat_requests(ollama) == []


def test_check_with_rehearsal_predicts_from_traced_request(pm, liam, fake_hermes):
    assert pm.check("liam").speed[0].prompt_tokens > 5000
    assert pm.check("liam", rehearse=True).speed[0].prompt_tokens < 500
