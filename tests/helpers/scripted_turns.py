"""A mix of turns whose outcome the prompt selects, and the counts that `stats` must report."""

import re
import time
from collections import Counter

from profman.simulator import SimulatedModel, SimulatedOutput, Simulator, build_error_response

TIMEOUT_SECONDS = 4
MAX_TOKENS = 256
# Each list is one session. `p` has no fallback, `f` has one, and `c` compresses early.
SESSIONS = {
    "p": [
        ["good", "truncated", "good", "empty", "tool", "good", "continued", "good"],
        ["slow", "good", "error", "good", "truncated", "truncated", "good", "retried"],
        ["good", "good", "slow", "tool", "empty", "good", "error", "delegate"],
        ["thinking", "good", "truncated", "good"],
        ["slow"],
        ["empty"],
    ],
    "f": [
        ["good", "error", "good", "good", "slow", "good"],
        ["empty", "good", "truncated", "error"],
    ],
    "c": [["long", "long", "good", "long", "long", "truncated", "long", "good", "good"]],
    "down": [["good", "good"]],
}
COUNT_FIELDS = (
    "turn_count",
    "truncated_count",
    "empty_count",
    "timeout_count",
    "error_count",
    "fallback_count",
    "unknown_count",
)
EXPECTED_COUNTS = {
    "p": (30, 4, 4, 3, 2, 0, 0),
    "f": (10, 1, 0, 0, 0, 4, 0),
    "c": (9, 1, 0, 0, 0, 0, 0),
    "down": (2, 0, 0, 0, 2, 0, 0),
}
LONG_PROMPT_WORD_COUNT = 9000


def get_counts(stats):
    """Return the `COUNT_FIELDS` of each profile in `stats`."""
    return {
        profile.name: tuple(getattr(profile, name) for name in COUNT_FIELDS)
        for profile in stats.profiles
    }


def build_prompt(kind, number):
    word_count = LONG_PROMPT_WORD_COUNT if kind == "long" else 0
    filler = "".join(f" n{number}w{index}" for index in range(word_count))
    return f"Please run turn-{kind}-{number} now.{filler}"


class ScriptedServer(Simulator):
    """The model `m` fails as its prompt says until a setting prevents that; `spare` never fails."""

    def __init__(self):
        super().__init__(SimulatedModel("m", num_ctx=65536), SimulatedModel("spare", num_ctx=65536))
        self.request_counts = Counter()

    def handle_chat(self, request):
        body = request.body
        prompts = [
            str(message["content"]) for message in body["messages"] if message["role"] == "user"
        ]
        tags = re.findall(r"Please run turn-(\w+)-(\d+) now", " ".join(prompts))
        if not tags or not body.get("tools") or body["model"] != "m":
            return super().handle_chat(request)
        self.request_counts[tags[-1]] += 1
        kind, number = tags[-1]
        if kind == "error":
            return build_error_response(500, "The model crashed.")
        if kind == "slow":
            time.sleep(TIMEOUT_SECONDS + 2)
        output = self._build_output(kind, number, body)
        return self.build_chat_response(self.models["m:latest"], body, output)

    def _build_output(self, kind, number, body):
        is_first = self.request_counts[kind, number] == 1
        if kind == "truncated":
            return SimulatedOutput("Done.", "Let me think.", completion_tokens=3000)
        if kind == "empty" or (kind == "retried" and is_first):
            return SimulatedOutput("", completion_tokens=0)
        if kind == "thinking" and body.get("reasoning_effort") != "none":
            return SimulatedOutput("", "Let me think.")
        if kind == "continued" and is_first:
            return SimulatedOutput("The first half, and", finish_reason="length")
        if kind == "tool" and is_first:
            return SimulatedOutput("", tool_calls=(("terminal", '{"command": "echo hello"}'),))
        if kind == "delegate" and is_first:
            arguments = f'{{"goal": "{build_prompt("good", 999)}"}}'
            return SimulatedOutput("", tool_calls=(("delegate_task", arguments),))
        return SimulatedOutput("Done.", "Let me think.")
