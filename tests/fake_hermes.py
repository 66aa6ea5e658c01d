"""A small program with Hermes's commands `gateway run`, `profile create`, `chat` and `-z`.

It appends each call to `calls.jsonl`, and reads the failures to inject from `behaviour.json`. Both files are
in the directory that is passed to `main`.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import yaml

DAEMON = """
import os, time
while True:
    os.makedirs(os.environ["HERMES_HOME"], exist_ok=True)
    time.sleep(0.01)
"""


def main(directory):
    home = Path(os.environ["HERMES_HOME"])
    behaviour = json.loads((directory / "behaviour.json").read_text())
    command = sys.argv[1]
    pids = [os.getpid()]
    if command == "gateway":
        daemon = subprocess.Popen([sys.executable, "-c", DAEMON], start_new_session=True)
        pids.append(daemon.pid)
    files = {path.name: path.read_text() for path in home.rglob("*.md")}
    config = yaml.safe_load((home / "config.yaml").read_text())
    call = {"command": command, "pids": pids, "config": config, "files": files}
    with open(directory / "calls.jsonl", "a") as log:
        log.write(json.dumps(call) + "\n")
    if command == "gateway":
        (home / "gateway.lock").touch()
        time.sleep(600)
    elif command == "chat":
        run_chat(config, home, files, behaviour)
    elif command == "-z":
        run_turn(config, files.get("SOUL.md", ""), behaviour, directory)


def run_turn(config, persona, behaviour, directory):
    model = config["model"]
    if behaviour.get("hangs"):
        time.sleep(600)
    if model["default"] in behaviour.get("rejected_models", ()):
        sys.exit(behaviour["error"])
    if behaviour.get("fails_once") and not (directory / "failed").exists():
        (directory / "failed").touch()
        sys.exit("The gateway closed the connection.")
    tools = ["read_file", "write_file", "terminal", "delegate_task"]
    fields = get_fields(config, model["default"], config["agent"]) | behaviour.get("fields", {})
    send_request(model["base_url"], model["default"], persona, sys.argv[2], tools, fields)
    if delegate := config.get("delegation"):
        fields = get_fields(config, delegate["model"], delegate)
        task = "This is a rehearsed task."
        send_request(delegate["base_url"], delegate["model"], "", task, [], fields)


def run_chat(config, home, files, behaviour):
    """Send a request whose prompt has the profile's files, its paths and the model's description."""
    model = config["model"]
    if model["default"] in behaviour.get("rejected_models", ()):
        sys.exit(behaviour["error"])
    root_url = model["base_url"].removesuffix("/v1")
    body = json.dumps({"model": model["default"]}).encode()
    capabilities = []
    with suppress(OSError):
        capabilities = json.load(urllib.request.urlopen(f"{root_url}/api/show", body))[
            "capabilities"
        ]
    lines = [
        *(files[name] for name in sorted(files)),
        f"Profile {home.name} in {home}, of the user {Path.home()}.",
        f"Working in {Path.cwd()} on {sys.argv[-1]} with {', '.join(capabilities)}.",
    ]
    prompt = sys.argv[sys.argv.index("-q") + 1]
    send_request(model["base_url"], model["default"], "\n".join(lines), prompt, ["terminal"], {})


def get_fields(config, model, section):
    fields = {"reasoning_effort": section.get("reasoning_effort", "medium")}
    for entry in config.get("providers", {}).values():
        if entry.get("default_model") == model:
            fields |= entry.get("extra_body", {})
    return fields


def send_request(url, model, persona, prompt, tools, fields):
    body = {
        "model": model,
        "messages": [{"role": "system", "content": persona}, {"role": "user", "content": prompt}],
        "tools": [{"function": {"name": name}} for name in tools],
        **fields,
    }
    urllib.request.urlopen(f"{url}/chat/completions", json.dumps(body).encode()).read()
