"""Count the tool tasks that SmolLM3-3B passes through Hermes, for `tests.benchmark_model`."""

import json
import sys
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import httpx

from profman.simulator import SimulatedModel, SimulatedOutput, Simulator

CONTEXT_LENGTH = 65536
MAX_TOKENS = 120
MAX_REQUESTS = 3
GUIDANCE_KEYS = ("agent.tool_use_enforcement", "agent.execution_guidance")


class Task(NamedTuple):
    """A prompt, and the text that must then be in a file that `pattern` matches."""

    name: str
    prompt: str
    pattern: str
    expected: str

    def is_done(self, user_directory):
        paths = user_directory.glob(self.pattern)
        return any(self.expected in path.read_text().lower() for path in paths)

    def remove_output(self, user_directory):
        for path in user_directory.glob(self.pattern):
            path.unlink()


# A saved memory changes the prompt, so that task is the last.
TASKS = (
    Task(
        "named call",
        "Call the function write_file to create {directory}/named.txt with the text hello.",
        "work/named.txt",
        "hello",
    ),
    Task(
        "write",
        "Create the file {directory}/greeting.txt with the text hello.",
        "work/greeting.txt",
        "hello",
    ),
    Task("shell", "Run this shell command: uname > system.txt", "work/system.txt", "linux"),
    Task(
        "memory",
        "Save to your memory that my favourite colour is teal.",
        ".hermes/profiles/*/memories/*.md",
        "teal",
    ),
)


class LenientServer(Simulator):
    """Serves the model of the llama.cpp at `upstream` without thinking, and parses its tool calls.

    llama.cpp cannot parse calls under the model's own template, and the model often omits the tags
    around a call. With a strict parser, the counts would not depend on the toolsets.
    """

    def __init__(self, upstream):
        self.model = SimulatedModel("smollm3", num_ctx=CONTEXT_LENGTH)
        super().__init__(self.model)
        self.upstream = upstream.removesuffix("/v1")
        self.start_task(lambda: False)

    def start_task(self, is_done):
        self.is_done = is_done
        self.replies = []

    def handle_chat(self, request):
        output = SimulatedOutput("Ended.")
        if len(self.replies) < MAX_REQUESTS and not self.is_done():
            self.replies.append(self._generate_reply(request.body))
            output = parse_reply(self.replies[-1])
        return self.build_chat_response(self.model, request.body, output)

    def _generate_reply(self, body):
        chat = {
            "messages": list(map(inline_tool_calls, body["messages"])),
            "tools": body["tools"],
            "chat_template_kwargs": {"enable_thinking": False},
        }
        prompt = httpx.post(f"{self.upstream}/apply-template", json=chat, timeout=None).json()
        completion = prompt | {"n_predict": MAX_TOKENS, "temperature": 0}
        reply = httpx.post(f"{self.upstream}/completion", json=completion, timeout=None).json()
        print(
            f"{reply['tokens_evaluated']} tokens: {reply['content']!r}", file=sys.stderr, flush=True
        )
        return reply["content"]


def inline_tool_calls(message):
    """Return `message` with its tool calls as text, since the model's template omits them."""
    content = message.get("content") or ""
    for call in message.get("tool_calls", ()):
        function = call["function"]
        text = json.dumps(
            {"name": function["name"], "arguments": json.loads(function["arguments"])}
        )
        content += f"<tool_call>\n{text}\n</tool_call>"
    return {"role": message["role"], "content": content}


def parse_reply(text):
    """Return the first tool call in `text`, with or without tags, or else `text` as the answer."""
    with suppress(ValueError, LookupError):
        call, _ = json.JSONDecoder().raw_decode(text, text.index('{"name"'))
        return SimulatedOutput("", tool_calls=((call["name"], json.dumps(call["arguments"])),))
    return SimulatedOutput(text)


def count_tool_tasks(scratch, url):
    """Count the tasks that pass with each toolset, and with `lean` plus the guidance blocks."""
    with LenientServer(url) as server:
        profiles = {"lean": "lean", "on-demand": "on-demand", "all": "all", "guidance": "lean"}
        for name, toolsets in profiles.items():
            flags = ("--toolsets", toolsets, "--context", str(CONTEXT_LENGTH), "--offline")
            scratch.create_profile(name, server.url, *flags)
        for key in GUIDANCE_KEYS:
            scratch.run_profman("config", "set", "guidance", key, "true", "--offline")
        for name in profiles:
            passed = [task.name for task in TASKS if run_task(scratch, server, name, task)]
            result = f"{len(passed)} of {len(TASKS)}"
            print(f"| `{name}`: tool tasks | {', '.join(passed)} | {result} |", flush=True)


def run_task(scratch, server, name, task):
    """Run `task` in a new chat of the profile `name`, and return whether it passed."""
    server.start_task(partial(task.is_done, scratch.user_directory))
    scratch.run_chat(name, task.prompt.format(directory=scratch.work_directory))
    is_passed = server.is_done()
    task.remove_output(scratch.user_directory)
    return is_passed
