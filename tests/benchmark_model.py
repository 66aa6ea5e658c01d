"""Time profman and real Hermes on SmolLM3-3B, and print the figures of the docs.

    bash .ci/isolated PYTHON -m tests.benchmark_model STACK HERMES_ENVIRONMENT [PART...]

The parts are `commands`, `ollama`, `llamacpp` and `tools`. Run this on an idle machine. It is not
a test.
"""

import math
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from profman.simulator import SimulatedModel, SimulatedOutput, Simulator
from tests.benchmark_home import ScratchHome, run_llamacpp_with_reasoning_model
from tests.benchmark_tools import count_tool_tasks
from tests.real.conftest import RecordingProxy, call_ollama_api, run_ollama_with_reasoning_model
from tests.support import PROFMAN

README_COMMANDS = (
    "create nemo --clone-from liam --no-alias",
    "preset apply reasoning nemo --model smollm3",
    "delegate set liam --to nemo",
)
QUESTION = "What is the capital of France?"
CONTEXT_LENGTH = 65536
MAX_REQUESTS = 3
TOKEN_FIELD = re.compile(rb'"(content|reasoning|reasoning_content)": ?"[^"]')


class Turn(NamedTuple):
    """The seconds from the start of Hermes to the first token, and to its exit."""

    first_token_seconds: float
    seconds: float


class TimingProxy(RecordingProxy):
    """Records the times of chat requests, and ends a turn itself once `should_end_turn` is true."""

    def __init__(self, upstream):
        super().__init__(upstream)
        self.start_turn(lambda body: False)

    def start_turn(self, should_end_turn):
        self.should_end_turn = should_end_turn
        self.first_token_times = []
        self.durations = []

    def handle_request(self, request):
        if not request.path.endswith("/chat/completions"):
            return super().handle_request(request)
        if self.should_end_turn(request.body):
            return self.build_chat_response(
                SimulatedModel("m"), request.body, SimulatedOutput("Ended.")
            )
        start_time = time.perf_counter()
        response = super().handle_request(request)
        response.body = self._record_times(response.body, start_time)
        return response

    def _record_times(self, chunks, start_time):
        has_token = False
        for chunk in chunks:
            if not has_token and TOKEN_FIELD.search(chunk):
                has_token = True
                self.first_token_times.append(time.perf_counter())
            if b"[DONE]" in chunk:
                self.durations.append(time.perf_counter() - start_time)
            yield chunk


def unload_models(url):
    for loaded in call_ollama_api(url, "/api/ps")["models"]:
        call_ollama_api(url, "/api/generate", {"model": loaded["name"], "keep_alive": 0})
    while call_ollama_api(url, "/api/ps")["models"]:
        time.sleep(0.1)


def measure_cold_load(url, **request):
    """Unload every model, and return the seconds that Ollama takes for `request` after that."""
    unload_models(url)
    options = {"num_ctx": CONTEXT_LENGTH, "num_predict": 1}
    body = {"model": "smollm3", "options": options, "stream": False, **request}
    start_time = time.perf_counter()
    call_ollama_api(url, "/api/generate", body)
    return time.perf_counter() - start_time


def start_gateway(scratch):
    """Run a turn on a mock, so that no measurement includes the start of Hermes's gateway."""
    with Simulator(SimulatedModel("m", num_ctx=CONTEXT_LENGTH)) as server:
        scratch.home.create_local_profile("default", server.url, "m")
        scratch.run_profman(
            "config", "set", "default", "gateway.unmanaged_idle_exit_seconds", "86400"
        )
        scratch.run_command(scratch.hermes, "-z", QUESTION)


def create_timed_profile(scratch, url, toolsets):
    flags = ("--toolsets", toolsets, "--temperature", "0.2", "--max-tokens", "400")
    scratch.create_profile(toolsets, url, *flags)


def run_turn(scratch, proxy, name):
    """Ask `QUESTION` in a new chat, which ends early after `MAX_REQUESTS`."""

    def should_end_turn(body):
        # Hermes retries a truncated reply without thinking, which has another prefix.
        is_retry = body.get("reasoning_effort") == "none"
        return is_retry or len(proxy.durations) >= MAX_REQUESTS

    proxy.start_turn(should_end_turn)
    start_time = time.perf_counter()
    seconds, answer = scratch.run_chat(name, QUESTION)
    print(f"{name}: {proxy.durations} {answer!r}", file=sys.stderr, flush=True)
    first_token_time = min(proxy.first_token_times, default=math.nan)
    proxy.start_turn(lambda body: False)
    return Turn(first_token_time - start_time, seconds)


def print_ratio(label, slow_seconds, fast_seconds):
    ratio = slow_seconds / fast_seconds
    print(f"| {label} | {slow_seconds:.1f} s, {fast_seconds:.1f} s | {ratio:.1f}x |", flush=True)


def measure_readme_commands(scratch, url):
    scratch.home.create_local_profile("liam", url, "smollm3")
    load_seconds = measure_cold_load(url, prompt="Hello")
    unload_models(url)
    durations = [scratch.run_command(*PROFMAN, *line.split())[0] for line in README_COMMANDS]
    print_ratio("The README's commands, one cold load", sum(durations), load_seconds)


def measure_cold_turn(scratch, proxy, speed):
    """Print the error of the prediction `speed`, and return the cold time to the first token."""
    name = speed["profile"]
    model = scratch.run_profman("show", name)["routes"]["main"]["model"]
    load_seconds = measure_cold_load(proxy.upstream, model=model)
    turn = run_turn(scratch, proxy, name)
    print(f"{speed} load: {load_seconds:.1f} s, {turn}", file=sys.stderr, flush=True)
    predicted = speed["first_turn_seconds"]
    label = f"`{name}`, {speed['prompt_tokens']:,} tokens: predicted, real"
    error = predicted / turn.seconds - 1
    print(f"| {label} | {predicted:.0f} s, {turn.seconds:.0f} s | {error:+.0%} |", flush=True)
    return load_seconds + turn.first_token_seconds


def measure_warmed_turn(scratch, proxy, name, label):
    """The cold time is that of `warm`'s own request, which has the session's prefix and one token."""
    proxy.start_turn(lambda body: False)
    print(scratch.run_profman("warm", name), file=sys.stderr, flush=True)
    cold_seconds = max(proxy.durations)
    turn = run_turn(scratch, proxy, name)
    print_ratio(f"{label}: cold, after `warm`", cold_seconds, turn.first_token_seconds)


def measure_ollama(scratch, url):
    with TimingProxy(url) as proxy:
        start_gateway(scratch)
        for toolsets in ("none", "on-demand", "all", "lean"):
            create_timed_profile(scratch, proxy.url, toolsets)
        report = scratch.run_profman("check", "none", "on-demand", "all")
        speeds = {speed["profile"]: speed for speed in report["speed"]}
        measure_cold_turn(scratch, proxy, speeds["none"])
        cold_seconds = {}
        for name in ("on-demand", "all"):
            cold_seconds[name] = measure_cold_turn(scratch, proxy, speeds[name])
        print_ratio("Cold: default, `on-demand`", cold_seconds["all"], cold_seconds["on-demand"])
        unload_models(url)
        measure_warmed_turn(scratch, proxy, "lean", "Ollama")
        unload_models(url)


def measure_llamacpp(scratch, url):
    with TimingProxy(url) as proxy:
        start_gateway(scratch)
        create_timed_profile(scratch, proxy.url, "lean")
        measure_warmed_turn(scratch, proxy, "lean", "llama.cpp")


@contextmanager
def run_ollama(stack, directory):
    with run_ollama_with_reasoning_model(Path(stack), Path(tempfile.mkdtemp(dir=directory))) as url:
        measure_cold_load(url)  # puts the weights in the disk cache
        yield url


PARTS = {
    "commands": (run_ollama, measure_readme_commands),
    "ollama": (run_ollama, measure_ollama),
    "llamacpp": (run_llamacpp_with_reasoning_model, measure_llamacpp),
    "tools": (partial(run_llamacpp_with_reasoning_model, template_flags=()), count_tool_tasks),
}


def main(stack, environment, *parts):
    print("| Work | Times | Result |\n|---|--:|--:|")
    for part in parts or PARTS:
        run_server, measure = PARTS[part]
        with (
            tempfile.TemporaryDirectory() as directory,
            run_server(stack, directory) as url,
            ScratchHome(environment, directory) as scratch,
        ):
            measure(scratch, url)


if __name__ == "__main__":
    main(*sys.argv[1:])
