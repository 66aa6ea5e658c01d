"""The `--json` output and the exit code of every command."""

import sys
from pathlib import Path

import pytest

from profman.cli.main import load_commands
from profman.cli.overview import OVERVIEW
from tests.scenarios.golden import (
    GOLDEN_DIRECTORY,
    assert_matches_golden,
    list_toml_lines,
    normalize,
    run_json,
    start_simulator,
)

SUITE = 'format = 1\n[[tasks]]\nname = "ping"\nprompt = "Ping?"\nexpect = "PONG"\n'

# The commands run in this order on one root. A key is the name of a golden file: the words of the
# command, then a variant after a period. Only a variant may fail.
COMMAND_LINES = {
    "list.empty": "list",
    "create": "create liam --runtime hermes --model plain --base-url {url} --max-tokens 4096",
    "create.clone": "create nemo --clone-from liam",
    "preset-apply.rejected": "preset apply reasoning nemo --context 8192",
    "preset-apply.dry-run": "preset apply fast nemo --dry-run",
    "preset-apply": "preset apply reasoning nemo --model thinker:30b",
    "preset-list": "preset list",
    "preset-show": "preset show reasoning",
    "preset-save": "preset save mine --from nemo",
    "route-set": "route set liam --temperature 0.5 --max-turns 20",
    "route-set.model-missing": "route set liam --model plian",
    "delegate-set": "delegate set liam --to nemo",
    "delegate-show": "delegate show liam",
    "fallback-add": "fallback add liam --model roomy",
    "fallback-list": "fallback list liam",
    "aux-set": "aux set liam compression --model roomy",
    "aux-list": "aux list liam",
    "persona-set": "persona set liam --text 'You are Liam.'",
    "persona-edit": "persona edit liam",
    "persona-show": "persona show liam",
    "persona-list": "persona list",
    "config-set": "config set liam agent.max_turns 40",
    "config-set.secret": "config set liam SEARCH_API_KEY golden-search-key-1",
    "config-set.misspelled": "config set liam agent.max_turn 40",
    "config-get": "config get liam agent.max_turns",
    "config-show": "config show liam",
    "config-edit": "config edit liam",
    "config-unset": "config unset liam agent.max_turns",
    "use": "use liam",
    "list": "list",
    "show": "show liam",
    "show.profile-missing": "show lian",
    "show.usage": "show --no-such-option",
    "diff": "diff liam nemo",
    "models": "models",
    "check": "check --all",
    "ask": "ask nemo 'Ping?'",
    "stats": "stats --all",
    "doctor": "doctor nemo",
    "tune": "tune nemo --apply",
    "compare": "compare liam --model roomy --suite suite.toml --samples 1",
    "compare.earlier": "compare liam --suite suite.toml --samples 1",
    "capture": "capture --output fleet.toml",
    "export": "export nemo --output nemo.tar.gz",
    "export.all": "export --all --output all.tar.gz",
    "aux-clear": "aux clear liam",
    "fallback-clear": "fallback clear liam",
    "apply.drift": "apply fleet.toml --check",
    "apply": "apply fleet.toml",
    "delegate-clear": "delegate clear liam",
    "models-replace": "models replace thinker:30b roomy",
    "models-prune": "models prune --yes",
    "import": "import nemo.tar.gz --name guest --model roomy",
    "rename": "rename guest visitor",
    "delete": "delete visitor --yes",
    "trash-list": "trash list",
    "trash-restore": "trash restore visitor",
    "undo": "undo",
    "history": "history --last 4",
    "trash-empty": "trash empty --yes",
    "config-set.forced": "config set nemo model.context_length 8192 --force",
    "check.failed": "check nemo",
    "doctor.failed": "doctor nemo",
    "check.fix": "check nemo --fix",
    "create.standalone": "create solo --runtime standalone --model roomy --base-url {url}",
    "warm": "warm solo",
    "demo": "demo",
}


def normalize_output(name, output, base_directory):
    command = name.partition(".")[0]
    if command == "doctor" and output["verdict"]:
        output["verdict"] = "<prose>"
    if command in ("capture", "preset-save"):
        output["text"] = "\n".join(list_toml_lines(output["text"]))
    normalized = normalize(output, base_directory)
    return normalize(normalized, Path(__file__).parents[2])


def test_every_registered_command_has_golden_file():
    commands = [command for name in OVERVIEW for command in load_commands(name)]
    registered_names = {"-".join(command.path) for command in commands}
    golden_names = {path.stem for path in (GOLDEN_DIRECTORY / "json").iterdir()}
    assert {name for name in COMMAND_LINES if "." not in name} == registered_names
    assert golden_names == set(COMMAND_LINES)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX paths and a shell script")
def test_json_output_matches_golden_files(tmp_path, monkeypatch):
    editor = tmp_path / "editor"
    editor.write_text("#!/bin/sh\nprintf '\\ntimezone: UTC\\n' >>\"$1\"\n")
    editor.chmod(0o755)
    monkeypatch.setenv("EDITOR", str(editor))
    monkeypatch.setenv("PROFMAN_HERMES_VERSION", "1.0.7")
    Path("suite.toml").write_text(SUITE)
    documents = {}
    with start_simulator(monkeypatch) as server:
        for name, command_line in COMMAND_LINES.items():
            exit_code, output = run_json(command_line.format(url=server.url))
            assert exit_code == 0 or "." in name, (command_line, output)
            documents[f"json/{name}"] = {
                "command": command_line,
                "exit_code": exit_code,
                "output": normalize_output(name, output, tmp_path),
            }
    assert_matches_golden(documents)
