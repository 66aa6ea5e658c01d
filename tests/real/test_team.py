"""Real Hermes, with the real plugin `advanced-delegation`, runs the team that profman sets."""

import json
import shutil

from profman import Profman
from profman.simulator import SimulatedModel, SimulatedOutput
from tests.real.scripts import count_tool_results
from tests.support import assert_rejected, get_finding_codes, list_chat_requests

KEYS = {
    "router": "sk-router-0123456789abcdef",
    "coder": "sk-coder-123456789abcdef0",
    "writer": "sk-writer-23456789abcdef01",
    "keyless": "",
}
TEMPERATURES = {"router": 0.1, "coder": 0.3, "writer": 0.9, "keyless": 0.5}


def get_profile_parameter(body):
    """Return the schema of the `profile` of a task, or None if `body` does not offer one."""
    for tool in body.get("tools", ()):
        if tool["function"]["name"] == "delegate_task":
            tasks = tool["function"]["parameters"]["properties"]["tasks"]
            return tasks["items"]["properties"].get("profile")
    return None


def delegate_to_each_profile(body):
    parameter = get_profile_parameter(body)
    if not parameter or count_tool_results(body):
        return SimulatedOutput()
    tasks = [
        {"goal": f"Reply with one word. This is the task of {name}.", "profile": name}
        for name in parameter["enum"]
    ]
    return SimulatedOutput("", tool_calls=(("delegate_task", json.dumps({"tasks": tasks})),))


def create_member(pm, home, serve, name):
    """Create the profile `name` with its own server, model, API key and persona."""
    script = delegate_to_each_profile if name == "router" else None
    server = serve(SimulatedModel(f"{name}-model", num_ctx=65536, script=script), key=KEYS[name])
    files = {
        "SOUL.md": f"You are the persona of {name}.\n",
        "profile.yaml": f"description: Does the work of a {name}.\n",
        ".no-bundled-skills": "",
    }
    # One variable name for all keys shows whether a subagent reads its parent's .env.
    key_options = {"env": f"SERVER_KEY={KEYS[name]}\n", "api_key": "${SERVER_KEY}"}
    options = key_options if KEYS[name] else {}
    home.create_local_profile(name, server.url, f"{name}-model", files=files, **options)
    pm.set_route(name, temperature=TEMPERATURES[name], toolsets="lean")
    return server


def run_router(hermes, servers):
    """Run one turn of the router, and return its first request with tools."""
    for server in servers.values():
        server.requests.clear()
    result = hermes("-p", "router", "-z", "go")
    assert result.returncode == 0, result.stdout + result.stderr
    return next(body for body in list_chat_requests(servers["router"]) if body.get("tools"))


def assert_team_ran(hermes, servers, targets):
    parameter = get_profile_parameter(run_router(hermes, servers))
    assert parameter and parameter["enum"] == list(targets)
    for name, member in targets.items():
        assert f"{name}: Does the work of a {member}." in parameter["description"]
        chats = [request for request in servers[member].requests if request.body.get("tools")]
        assert len(chats) == 1, list_chat_requests(servers["router"])[-1]["messages"][-1]
        body = chats[0].body
        assert (body["model"], body["temperature"]) == (f"{member}-model", TEMPERATURES[member])
        assert f"the task of {name}" in str(body["messages"][-1])
        assert [other for other in KEYS if f"persona of {other}" in str(body)] == [member]
        assert chats[0].headers["authorization"] == f"Bearer {KEYS[member] or 'no-key-required'}"
    for member, server in servers.items():
        foreign_keys = [key for owner, key in KEYS.items() if key and owner != member]
        assert [key for key in foreign_keys if key in str(server.requests)] == []


def test_team_sends_each_task_to_model_persona_and_key_of_its_profile(
    delegation_plugin, cli, home, current_hermes, serve
):
    """One gateway serves every case, since it is slow to start."""
    hermes = current_hermes
    pm = Profman(home.path, rehearse=False)
    servers = {name: create_member(pm, home, serve, name) for name in KEYS}
    shutil.copytree(delegation_plugin, home.path / "plugins/advanced-delegation")
    home.create_profile("default", {"plugins": {"enabled": ["advanced-delegation"]}})
    with assert_rejected("plugin-missing", home):
        pm.set_delegate("router", to=["coder", "writer"])

    # Hermes does not lend the plugin of the default profile, even if the router enables it.
    pm.set_config("router", "plugins.enabled", ["advanced-delegation"])
    Profman(home.path, force=True).set_delegate("router", to=["coder", "writer"])
    assert get_profile_parameter(run_router(hermes, servers)) is None
    pm.undo()

    # `hermes plugins install` and `enable` need the internet.
    shutil.copytree(delegation_plugin, home.get_directory("router") / "plugins/advanced-delegation")
    hermes.reload_plugins("router")
    assert cli("delegate", "set", "router", "--to", "coder", "--to", "writer").code == 0
    assert get_finding_codes(pm.check("router"), "error") == []
    assert_team_ran(hermes, servers, {"coder": "coder", "writer": "writer"})

    pm.set_route("router", toolsets="on-demand")
    pm.set_delegate("router", to=["keyless", "writer"])
    pm.rename("writer", "author")
    assert_team_ran(hermes, servers, {"keyless": "keyless", "author": "writer"})

    pm.set_delegate("router", to="coder")
    assert get_profile_parameter(run_router(hermes, servers)) is None
