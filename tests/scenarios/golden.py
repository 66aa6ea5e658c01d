"""Compare normalized data with the files in `tests/golden`.

To accept a change, run the tests with PROFMAN_TEST_UPDATE_GOLDEN=1 and review the diff of
`tests/golden`. Only added lines are compatible with earlier releases.
"""

import dataclasses
import difflib
import io
import json
import os
import re
import shlex
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from profman.cli.main import run_cli
from profman.servers.chat import StreamAccumulator
from profman.simulator import SimulatedModel, Simulator

GOLDEN_DIRECTORY = Path(__file__).parents[1] / "golden"
UPDATE_VARIABLE = "PROFMAN_TEST_UPDATE_GOLDEN"

_COMMAND = re.compile(r"(profman|hermes|ollama) [a-z-]")
_PROSE_FIELDS = {"message", "question", "detail", "description", "reason", "hermes"}
_MEASURED_FIELDS = {
    "read_rate",
    "write_rate",
    "first_turn_seconds",
    "seconds",
    "load_seconds",
    "cached_seconds",
}
_VARIABLE_PATTERNS = {
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:?\d\d": "<time>",
    r"\d{8}-\d{6}\.\d{9}[0-9a-f]{2}": "<trash-time>",
    r"\d{8}T\d{12}": "<time>",
}


def assert_matches_golden(documents):
    """Compare each value of `documents` with the golden file that its key names."""
    differences = []
    for name, data in documents.items():
        path = GOLDEN_DIRECTORY / f"{name}.json"
        actual = json.dumps(data, indent=1, sort_keys=True) + "\n"
        if os.environ.get(UPDATE_VARIABLE) == "1":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(actual, newline="\n")
        expected = ""
        if path.exists():
            expected = path.read_text()
        differences += difflib.unified_diff(
            expected.splitlines(), actual.splitlines(), str(path), "actual", lineterm=""
        )
    advice = f"To accept added fields, run this test with {UPDATE_VARIABLE}=1."
    if differences:
        raise AssertionError("\n".join([advice, *differences]))


def normalize_text(text, base_directory):
    """Replace `base_directory`, ports and timestamps in `text` with placeholders."""
    text = text.replace(str(base_directory), "<base>")
    for pattern, placeholder in _VARIABLE_PATTERNS.items():
        text = re.sub(pattern, placeholder, text)
    return text


def normalize(data, base_directory, field_name=""):
    """Return JSON `data` with placeholders for prose and for values that vary between runs."""
    if isinstance(data, dict):
        return {
            normalize_text(key, base_directory): normalize(value, base_directory, key)
            for key, value in data.items()
        }
    if isinstance(data, list):
        if field_name == "verified" and data:
            return sorted({f"<prose {type(line).__name__}>" for line in data})
        return [normalize(item, base_directory, field_name) for item in data]
    if field_name in _MEASURED_FIELDS and type(data) in (int, float):
        return "<number>"
    if not isinstance(data, str) or not data:
        return data
    if field_name in _PROSE_FIELDS:
        return "<prose>"
    if field_name == "fix" and not _COMMAND.match(data):
        return "<prose>"
    return normalize_text(data, base_directory)


def list_toml_lines(text):
    """Return the lines of `text` without blank lines and comments, which are prose."""
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def run_json(command_line):
    """Run `command_line` with `--json`, and return its exit code and its parsed output."""
    with redirect_stdout(io.StringIO()) as stdout:
        exit_code = run_cli([*shlex.split(command_line), "--json"])
    return exit_code, json.loads(stdout.getvalue())


def run_successfully(*command_lines):
    for command_line in command_lines:
        exit_code, output = run_json(command_line)
        assert exit_code == 0, (command_line, output)


class TimedSimulator(Simulator):
    """A simulator with a clock that only its requests advance, so CPU load changes no finding."""

    elapsed_seconds = 0.0

    def handle_chat(self, request):
        loaded_count = len(self.loaded)
        response = super().handle_chat(request)
        self.elapsed_seconds += 1 / 128
        if len(self.loaded) > loaded_count:
            self.elapsed_seconds += 4  # a slow load, so that the probe result is cached
        return response


def replace_clock(monkeypatch, get_time):
    """Replace `time.monotonic`, also where a dataclass has bound it as a `default_factory`."""
    fields = dataclasses.fields(StreamAccumulator)
    clock_names = [field.name for field in fields if field.default_factory is time.monotonic]
    original_initializer = StreamAccumulator.__init__

    def initialize(self, *args, **kwargs):
        start_times = dict.fromkeys(clock_names, get_time())
        original_initializer(self, *args, **(start_times | kwargs))

    monkeypatch.setattr(StreamAccumulator, "__init__", initialize)
    monkeypatch.setattr(time, "monotonic", get_time)


@contextmanager
def start_simulator(monkeypatch):
    """Start the only server that profman discovers, and use its clock as `time.monotonic`."""
    models = [
        SimulatedModel("thinker:30b", parameters={"top_k": 20}),
        SimulatedModel("roomy", num_ctx=65536),
        SimulatedModel("plain", num_ctx=65536, capabilities=("completion", "tools")),
        SimulatedModel("small", max_context_length=32768),
    ]
    with TimedSimulator(*models) as server, monkeypatch.context() as patch:
        patch.setenv("PROFMAN_SERVERS", server.url)
        replace_clock(patch, lambda: 1024 + server.elapsed_seconds)
        yield server
