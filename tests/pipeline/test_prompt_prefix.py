"""Tests of `profman.pipeline.prompt_prefix`."""

import os
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.fake_checkout import write_files
from tests.helpers.sessions import DEFAULT_TOOLS, build_system_prompt, build_tools, record_session
from tests.support import get_finding_text, list_chat_requests, posix_only

PLUGIN_CONFIG = {"plugins": {"enabled": ["knots"]}}


@pytest.fixture
def used_profile(liam):
    (liam / "skills/knots").mkdir(parents=True)
    (liam / "skills/knots/SKILL.md").touch()
    record_session(liam, model="plain", cwd=str(Path.cwd().resolve()))
    return liam


def assert_needs_rehearsal(result):
    assert "Hermes was not found" in get_finding_text(result, "not-checked")
    assert result.profiles == []


def assert_removal_ends_reuse(pm, directory, removed_path):
    record_session(directory, model="plain", cwd=str(Path.cwd().resolve()), started_at=time.time())
    assert pm.warm(directory.name).profiles[0].origin == "session"
    if removed_path.is_dir():
        shutil.rmtree(removed_path)
    else:
        removed_path.unlink()
    assert_needs_rehearsal(pm.warm(directory.name))


def test_unchanged_session_is_reused_with_current_date(pm, used_profile, ollama):
    assert pm.warm("liam").profiles[0].origin == "session"
    today = datetime.now().strftime("%A, %B %d, %Y")
    assert list_chat_requests(ollama)[-1]["messages"][0]["content"] == build_system_prompt(today)


@pytest.mark.parametrize(
    "name",
    ["config.yaml", ".env", "SOUL.md", "memories/USER.md", "skills/knots/SKILL.md", "skills"],
)
def test_session_is_not_reused_after_profile_file_changes(pm, used_profile, name):
    path = used_profile / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.utime(path, (time.time() + 60,) * 2)
    assert_needs_rehearsal(pm.warm("liam"))


def test_session_is_not_reused_after_context_file_changes(pm, used_profile):
    Path("AGENTS.md").touch()
    os.utime("AGENTS.md", (time.time() + 60,) * 2)
    assert_needs_rehearsal(pm.warm("liam"))


def test_session_is_not_reused_in_repository(pm, used_profile):
    Path(".git").mkdir()
    assert_needs_rehearsal(pm.warm("liam"))


def test_session_is_not_reused_for_other_directory_or_interface(pm, used_profile):
    assert_needs_rehearsal(pm.warm("liam", directory=used_profile))
    assert_needs_rehearsal(pm.warm("liam", interface="oneshot"))


def test_interface_defaults_to_that_of_latest_session(pm, used_profile):
    columns = {"cwd": str(Path.cwd().resolve()), "started_at": time.time() + 10}
    record_session(used_profile, model="plain", created_source="oneshot", **columns)
    assert pm.warm("liam").profiles[0].interface == "oneshot"


def test_prediction_counts_recorded_mcp_tools_until_toolsets_change(pm, home, ollama):
    extra = {"mcp_servers": {"tides": {"command": "tide-server"}}}
    directory = home.create_local_profile("p", ollama.url, "roomy", extra=extra)
    assert pm.check("p").speed[0].uncounted == ("MCP server tides",)
    tools = build_tools(*DEFAULT_TOOLS, "mcp__tides__get_tide", description="x" * 18_000)
    record_session(directory, model="roomy", tools=tools)
    for result in (pm.check("p"), pm.set_route("p", temperature=0.4)):
        assert result.speed[0].uncounted == ()
        assert result.speed[0].prompt_tokens == pytest.approx(20_000, rel=0.02)
    assert pm.set_route("p", toolsets="lean").speed[0].prompt_tokens < 4000


def test_session_is_not_reused_after_older_persona_is_moved_into_place(pm, used_profile):
    (used_profile / "SOUL.md").write_text("You are a pirate.")
    os.utime(used_profile / "SOUL.md", (0, 0))
    assert_needs_rehearsal(pm.warm("liam"))


def test_session_is_not_reused_with_external_skill_directories(pm, home, ollama):
    extra = {"skills": {"external_dirs": ["~/shared"]}}
    directory = home.create_local_profile("p", ollama.url, "plain", extra=extra)
    record_session(directory, model="plain", cwd=str(Path.cwd().resolve()))
    assert_needs_rehearsal(pm.warm("p"))


@pytest.fixture
def complete_profile(home, ollama):
    """A profile and a working directory with each kind of file that the prompt depends on."""
    directory = home.create_local_profile("p", ollama.url, "plain", extra=PLUGIN_CONFIG)
    names = ("memories/USER.md", "skills/sea/knots/SKILL.md", "plugins/knots/plugin.yaml")
    write_files(directory, {"SOUL.md": "You are Hermes.", **dict.fromkeys(names, "name: knots")})
    write_files(Path.cwd(), {"AGENTS.md": "x", ".cursor/rules/style.mdc": "x"})
    return directory


@pytest.mark.parametrize(
    "name",
    [
        *("SOUL.md", "memories", "memories/USER.md"),
        *("skills", "skills/sea", "skills/sea/knots", "skills/sea/knots/SKILL.md"),
        *("plugins", "plugins/knots", "plugins/knots/plugin.yaml"),
    ],
)
def test_session_is_not_reused_after_profile_file_is_removed(pm, complete_profile, name):
    assert_removal_ends_reuse(pm, complete_profile, complete_profile / name)


@pytest.mark.parametrize("name", ["AGENTS.md", ".cursor/rules", ".cursor/rules/style.mdc"])
def test_session_is_not_reused_after_context_file_is_removed(pm, complete_profile, name):
    assert_removal_ends_reuse(pm, complete_profile, Path(name))


@posix_only
@pytest.mark.parametrize("name", ["memories/USER.md", "skills/sea/knots", "plugins/knots"])
def test_session_is_not_reused_after_link_target_is_removed(pm, complete_profile, tmp_path, name):
    (tmp_path / "shared").mkdir()
    target = (complete_profile / name).rename(tmp_path / "shared/target")
    (complete_profile / name).symlink_to(target)
    assert_removal_ends_reuse(pm, complete_profile, target)


def test_session_is_reused_after_unrelated_file_is_added_to_profile(pm, complete_profile):
    record_session(complete_profile, model="plain", cwd=str(Path.cwd().resolve()))
    os.utime(complete_profile, (time.time() + 60,) * 2)
    assert pm.warm("p").profiles[0].origin == "session"
