"""`warm` sends the system prompt and the tools of real Hermes's next session."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from profman.simulator import SimulatedModel
from profman.store.trash import count_sessions
from tests.helpers.polling import wait_until
from tests.real.conftest import call_ollama_api
from tests.support import list_chat_requests

QUESTION = "Which way is north?"
SKILL = "---\nname: knots\ndescription: Tie a knot.\n---\nTwist the rope.\n"
FILES = {
    "SOUL.md": "You are a navigator.",
    "memories/MEMORY.md": "The boat is blue.",
    "skills/knots/SKILL.md": SKILL,
}


@pytest.fixture
def server(serve):
    return serve(SimulatedModel("m", num_ctx=65536))


def get_prefix(server, user_message):
    """Return the leading messages and the tools of the last request with `user_message`, as lines."""
    requests = [
        body
        for body in list_chat_requests(server)
        if body["messages"][-1]["content"] == user_message and body.get("tools")
    ]
    if not requests:
        return []
    text = json.dumps([requests[-1]["messages"][:-1], requests[-1]["tools"]], indent=0)
    return text.replace("\\n", "\n").splitlines()


def run_chat(hermes, name, *arguments):
    arguments = arguments or ("chat", "-Q", "-q", QUESTION, "--source", "cli")
    result = hermes("-p", name, *arguments, PATH=os.environ["PATH"])
    assert result.returncode == 0, result.stdout + result.stderr


def warm_and_compare(pm, hermes, server, name, *arguments):
    """Warm `name`, run its next session, compare the two prefixes, and return the measurements."""
    server.requests.clear()
    session_count = count_sessions(hermes.home.get_directory(name))
    result = pm.warm(name, directory=hermes.home.path.parent)
    assert result.ok, result.findings
    assert count_sessions(hermes.home.get_directory(name)) == session_count
    run_chat(hermes, name, *arguments)
    assert get_prefix(server, "Hello") == get_prefix(server, QUESTION) != []
    return result.profiles[0]


def test_warm_sends_next_prefix_of_unused_and_used_profile(pm, home, hermes, server):
    extra = {"terminal": {"timeout": 240}}
    home.create_local_profile("p", server.url, "m", extra=extra, files=FILES)
    assert warm_and_compare(pm, hermes, server, "p").origin == "rehearsal"
    # Hermes 0.19 does not record the tools of a session.
    expected_origin = "rehearsal" if hermes.is_legacy else "session"
    assert warm_and_compare(pm, hermes, server, "p").origin == expected_origin


def test_warm_follows_changes_since_last_session(pm, home, current_hermes, server):
    directory = home.create_local_profile("p", server.url, "m", files=FILES)
    run_chat(current_hermes, "p")
    (directory / "memories/MEMORY.md").write_text("The boat is red.")
    assert warm_and_compare(pm, current_hermes, server, "p").origin == "rehearsal"
    pm.set_route("p", toolsets="on-demand")
    pm.set_config("p", "agent.system_prompt", "Speak like a sailor.")
    warm_and_compare(pm, current_hermes, server, "p")
    tools = next(body["tools"] for body in list_chat_requests(server)[::-1] if "tools" in body)
    names = {tool["function"]["name"] for tool in tools}
    assert {"terminal", "write_file", "tool_search"} <= names
    assert "memory" not in names
    assert "memory" in str(tools)


def test_warm_sends_next_prefix_in_repository_with_linked_root(pm, home, current_hermes, server):
    for name in ("default", "p"):
        home.create_local_profile(name, server.url, "m", files=FILES)
    home.path.symlink_to(home.path.rename(home.path.with_name("store")))
    project = home.path.parent / "project"
    project.mkdir()
    (project / "AGENTS.md").write_text("Use tabs.")
    (project / "pyproject.toml").touch()
    subprocess.run(["git", "init", "-q", project], check=True)
    for name in ("default", "p"):
        assert pm.warm(name, directory=project, interface="oneshot").ok
        run_chat(current_hermes, name, "--in", project, "-z", QUESTION)
        assert get_prefix(server, "Hello") == get_prefix(server, QUESTION)
        assert "Use tabs." in str(get_prefix(server, "Hello"))


def test_warm_sends_prefix_of_interactive_chat(pm, home, current_hermes, server):
    home.create_local_profile("p", server.url, "m", files=FILES)
    assert pm.warm("p", directory=home.path.parent).ok
    controller, terminal = pty.openpty()
    command = [current_hermes.environment / "bin/hermes", "-p", "p", "chat", "-q", QUESTION]
    variables = current_hermes.build_variables(PATH=os.environ["PATH"], TERM="xterm")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, env=variables, cwd=home.path.parent, **streams) as process:
        try:
            wait_until(lambda: get_prefix(server, QUESTION))
        finally:
            process.kill()
            os.close(controller)
            os.close(terminal)
    assert get_prefix(server, "Hello") == get_prefix(server, QUESTION)


def test_warm_takes_mcp_tools_from_last_session_and_runs_no_user_code(
    pm, home, current_hermes, server, tmp_path
):
    log = tmp_path / "started.log"
    script = str(Path(__file__).with_name("mcp_server.py"))
    extra = {
        "mcp_servers": {"tides": {"command": sys.executable, "args": [script, str(log)]}},
        "hooks": {"on_session_start": [{"command": f"touch {log}"}]},
        "hooks_auto_accept": True,
    }
    directory = home.create_local_profile("p", server.url, "m", extra=extra, files=FILES)
    findings = pm.warm("p", directory=home.path.parent).findings
    assert "prefix-incomplete" in [finding.code for finding in findings]
    assert not log.exists()
    assert pm.check("p").speed[0].uncounted == ("MCP server tides",)

    run_chat(current_hermes, "p")
    (directory / "memories/MEMORY.md").write_text("The boat is red.")
    warm_and_compare(pm, current_hermes, server, "p")
    assert "get_tide" in str(get_prefix(server, "Hello"))
    assert pm.check("p").speed[0].uncounted == ()


def test_warm_proves_cache_hit_and_applies_keep_alive_on_ollama(pm, home, ollama_url):
    home.create_local_profile("p", ollama_url, "smol-long", files={"SOUL.md": "Be kind. " * 300})
    pm.set_route("p", runtime="standalone", keep_alive="2h")
    try:
        (warmed,) = pm.warm("p").profiles
        assert warmed.cached
        assert warmed.idle_seconds > 3600
    finally:
        call_ollama_api(ollama_url, "/api/generate", {"model": "smol-long", "keep_alive": 0})
