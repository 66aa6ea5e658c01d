"""The scratch home and the llama.cpp server of the benchmarks that use the real model."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.real.conftest import REAL_TESTS_DIRECTORY, run_server_process
from tests.real.hermes import stop_processes
from tests.support import PROFMAN, Home, find_free_port

TIMEOUT_SECONDS = 7200
TEMPLATE_FLAGS = ("--chat-template-file", REAL_TESTS_DIRECTORY / "smollm3.jinja")


class ScratchHome:
    """A scratch user directory in which profman and the Hermes of `environment` run."""

    def __init__(self, environment, directory):
        self.hermes = Path(environment, "bin/hermes")
        self.user_directory = Path(tempfile.mkdtemp(dir=directory))
        self.work_directory = self.user_directory / "work"
        self.work_directory.mkdir()
        self.home = Home(self.user_directory / ".hermes")
        self.home.create_profile("default", files={".no-bundled-skills": ""})
        self.variables = {
            "HOME": str(self.user_directory),
            "PATH": os.pathsep.join([str(self.hermes.parent), os.defpath]),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        stop_processes(self.home)

    def run_command(self, *command, check=True):
        """Run `command` in `work_directory`, and return its duration in seconds and its stdout."""
        start_time = time.perf_counter()
        result = subprocess.run(
            command,
            env=self.variables,
            cwd=self.work_directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert result.returncode == 0 or not check, result
        return time.perf_counter() - start_time, result.stdout

    def run_profman(self, *arguments):
        """Run a profman command, and return its JSON output."""
        _, output = self.run_command(*PROFMAN, *arguments, "--json")
        return json.loads(output)

    def create_profile(self, name, url, *flags):
        """Create a profile of SmolLM3-3B at `url`, without bundled skills or chat titles."""
        route = ("--model", "smollm3", "--base-url", url, "--timeout", str(TIMEOUT_SECONDS))
        self.run_profman("create", name, "--no-alias", *route, *flags)
        self.home.get_directory(name).joinpath(".no-bundled-skills").touch()
        self.run_profman(
            "config", "set", name, "auxiliary.title_generation.enabled", "false", "--offline"
        )

    def run_chat(self, name, prompt):
        """Send `prompt` in a new chat of the profile `name`. Return the seconds and the answer."""
        arguments = ("-p", name, "chat", "-Q", "-q", prompt, "--source", "cli")
        return self.run_command(self.hermes, *arguments, check=False)


@contextmanager
def run_llamacpp_with_reasoning_model(stack, directory, template_flags=TEMPLATE_FLAGS):
    """Start llama.cpp with SmolLM3-3B and one slot, and yield its URL.

    llama.cpp's `LLAMA_ARG_*` variables and `LD_PRELOAD` are passed on.
    """
    port = find_free_port()
    command = [
        Path(stack, "llama.cpp/bin/llama-server"),
        *("--model", Path(stack, "reasoner/smollm3-q4.gguf"), "--alias", "smollm3"),
        *template_flags,
        *("--ctx-size", "65536", "--parallel", "1", "--offline", "--port", str(port)),
    ]
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("LLAMA_ARG_", "LD_PRELOAD"))
    }
    origin = f"http://127.0.0.1:{port}"
    log = Path(directory, "llama.log")
    with run_server_process(
        command, {"HOME": str(directory), **variables}, f"{origin}/health", log
    ):
        yield f"{origin}/v1"
