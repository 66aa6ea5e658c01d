"""The clone, preset, persona and delegate commands against a simulated Ollama."""

import os
import signal
import threading

import pytest

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.support import create_unreachable_url, list_chat_requests, posix_only, spawn_profman


def test_clone_preset_persona_and_delegate_commands_are_idempotent(cli, home, liam, ollama, pm):
    commands = [
        ("preset", "apply", "reasoning", "nemo", "--model", "thinker:30b"),
        ("persona", "set", "nemo", "reasoner"),
        ("delegate", "set", "liam", "--to", "nemo"),
    ]
    assert cli("create", "nemo", "--clone-from", "liam").code == 0
    assert not list_chat_requests(ollama), "a plain clone loads no model"
    outcomes = [cli(*args) for args in commands]
    assert [outcome.code for outcome in outcomes] == [0, 0, 0]
    assert "model: thinker:30b-ctx64k" in outcomes[0].out
    assert "context 65536" in outcomes[0].out
    assert "delegate: thinker:30b-ctx64k" in outcomes[2].out
    route = pm.load("nemo").routes["main"]
    assert (route.context, route.max_turns, route.body) == (
        65536,
        30,
        {"temperature": 0.2, "reasoning_effort": "medium"},
    )
    assert route.timeout == 900, "a longer timeout is not reduced"
    assert "You are nemo" in home.read_file("nemo", "SOUL.md")

    before = home.take_snapshot(), set(ollama.models)
    assert all("Nothing to change" in cli(*args).out for args in commands)
    assert (home.take_snapshot(), set(ollama.models)) == before
    assert cli("create", "nemo").code == 1


@pytest.mark.parametrize(
    ("command_line", "code", "expected"),
    [
        (
            "preset apply reasoning liam --base-url DEAD",
            3,
            ["Cannot reach", "--base-url DEAD --offline"],
        ),
        (
            "preset apply reasoning liam --model thinkr:30b",
            1,
            ["Did you mean thinker:30b", "ollama pull thinkr:30b"],
        ),
        (
            "preset apply reasoning liam --base-url LOCKED",
            1,
            ["requires an API key", "--api-key-env"],
        ),
        (
            "preset apply reasoning liam --model small",
            1,
            ["32,768", "64,000", "--runtime standalone"],
        ),
        ("preset apply reasoning liam --context 8192", 1, ["64,000", "--runtime standalone"]),
        (
            "preset apply reasoning liam --model thinker:30b --no-derive",
            1,
            ["4,096", "--no-derive"],
        ),
        ("preset apply reasoning liam --temperature 9", 1, ["temperature"]),
        ("preset apply reasonig liam", 1, ["Did you mean reasoning"]),
        ("preset apply reasoning broken", 1, ["config.yaml, line 2"]),
        ("preset apply reasoning broken --force", 1, ["config.yaml, line 2"]),
        ("create x --clone-from down", 3, ["Cannot reach"]),
        ("create a.b", 1, ["not a valid profile name", "a-b"]),
        ("create root", 1, ["reserved"]),
        ("create LIAM", 1, ["already exists"]),
        ("create x --clone-from laim", 1, ["Did you mean liam", "broken, down, liam"]),
        ("create x --clone-from ../profiles/liam", 1, ["no profile"]),
        ("delegate set liam --model small", 1, ["64,000"]),
        ("delegate set liam --to liam", 1, ["itself"]),
        ("delegate set liam", 2, ["--model"]),
        ("preset apply reasoning", 2, ["-p NAME"]),
        ("create x --colour", 2, ["No such option"]),
    ],
)
def test_invalid_command_reports_error_and_changes_nothing(
    cli, home, liam, ollama, serve, command_line, code, expected
):
    urls = {
        "DEAD": create_unreachable_url(),
        "LOCKED": serve(SimulatedModel("plain"), key="secret").url,
    }
    home.create_profile("broken", "model:\n  default: [unclosed")
    home.create_local_profile("down", urls["DEAD"], "plain")
    before = home.take_snapshot(), set(ollama.models)
    arguments = [urls.get(arg, arg) for arg in command_line.split()]
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out) == (code, "")
    for text in expected:
        assert text.replace("DEAD", urls["DEAD"]) in outcome.err
    as_json = cli(*arguments, "--json")
    assert (as_json.code, as_json.json["ok"], as_json.json["findings"][0]["level"]) == (
        code,
        False,
        "error",
    )
    assert (home.take_snapshot(), set(ollama.models)) == before


def test_commands_suggest_create_in_empty_root(cli):
    assert "profman create NAME" in cli("create", "nemo", "--clone-from", "liam").err
    assert "profman create NAME" in cli("list").out


@posix_only
@pytest.mark.parametrize("interruption", ["SIGINT", "SIGTERM"])
def test_signal_during_model_load_rolls_back_create(
    home, liam, ollama, interruptible, interruption
):
    import pty

    release = threading.Event()
    ollama.models["thinker:30b"].script = lambda body: (
        "ctx" in body["model"] and release.wait(30),
        SimulatedOutput(),
    )[1]
    before = home.take_snapshot(), set(ollama.models)
    master_fd, slave_fd = pty.openpty()
    args = [
        "create",
        "nemo",
        "--clone-from",
        "liam",
        "--preset",
        "reasoning",
        "--model",
        "thinker:30b",
    ]
    process = spawn_profman(*args, stderr=slave_fd, env={**os.environ, "TERM": "xterm"})
    os.close(slave_fd)
    output = b""
    while b"Loading thinker:30b-ctx64k (1 s)" not in output:
        output += os.read(master_fd, 4096)
    process.send_signal(getattr(signal, interruption))
    assert process.wait(20) == 130
    while b"No change is partially applied" not in output:
        output += os.read(master_fd, 4096)
    release.set()
    os.close(master_fd)
    assert (home.take_snapshot(), set(ollama.models)) == before
