"""Send one task to a model and measure the reply, for `compare` and `tune`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from profman.agent.runner import Runner
from profman.agent.standard_tools import build_standard_tools
from profman.agent.tools import Tool
from profman.evaluation.tasks import Task, is_looping
from profman.facts import ABORTED_FINISH_REASONS, Reply
from profman.formats.text import find_close_matches
from profman.store.root import Root
lazy from profman.servers.chat import StreamAccumulator

Outcome = Literal["passed", "wrong", "blank", "looping", "ran out"]
_CHARACTERS_PER_TOKEN = 3
_SIMILAR_NAME_CUTOFF = 0.8


class Sample(NamedTuple):
    """The outcome, token counts and duration of one reply to a task."""

    outcome: Outcome
    answer: str = ""
    tokens: int = 0
    thinking_tokens: int = 0
    seconds: float = 0


def run_sample(runner: Runner, task: Task, max_tokens: int, tools: Sequence[Tool] = ()) -> Sample:
    """Send `task` once, with no retry, and grade the reply. A looping reply is aborted."""
    offered_tools = tools if task.calls else ()
    messages = runner.build_initial_messages(task.prompt)
    reply = runner.send_messages(messages, offered_tools, max_tokens, stop_when=_is_stream_looping)
    thinking_length = len(reply.split.thinking)
    total_length = thinking_length + len(reply.split.answer)
    token_count = reply.completion_tokens or math.ceil(total_length / _CHARACTERS_PER_TOKEN)
    # Servers report one count for a reply, so thinking tokens are estimated from the text length.
    thinking_tokens = round(token_count * thinking_length / max(total_length, 1))
    outcome = _classify_reply(task, reply)
    return Sample(outcome, reply.split.answer, token_count, thinking_tokens, reply.seconds)


def _is_stream_looping(accumulator: StreamAccumulator) -> bool:
    return is_looping("".join(accumulator.content or accumulator.reasoning))


def _classify_reply(task: Task, reply: Reply) -> Outcome:
    if not reply.finish_reason or is_looping(reply.split.answer or reply.split.thinking):
        return "looping"
    if reply.finish_reason in ("length", *ABORTED_FINISH_REASONS):
        return "ran out"
    if not reply.has_output:
        return "blank"
    return "passed" if task.is_met_by(reply) else "wrong"


def build_task_tools(tasks: Sequence[Task], root: Root) -> list[Tool]:
    """Return the tools that `tasks` expect, with the dissimilar standard tools as distractors.

    The tools are only offered, and never run.
    """
    standard_by_name = {
        tool.name: tool for tool in map(Tool.from_function, build_standard_tools(Path(), root))
    }
    expected_names = list(dict.fromkeys(task.calls for task in tasks if task.calls))
    similar_names = {
        match
        for name in expected_names
        for match in find_close_matches(name, standard_by_name, cutoff=_SIMILAR_NAME_CUTOFF)
    }
    distractors = [
        tool
        for name, tool in standard_by_name.items()
        if name not in (*expected_names, *similar_names)
    ]
    return [
        *distractors,
        *(standard_by_name.get(name) or _build_stub_tool(name) for name in expected_names),
    ]


def _build_stub_tool(name: str) -> Tool:
    def run_stub(input: str) -> None: ...

    run_stub.__name__ = name
    run_stub.__doc__ = name.replace("_", " ").capitalize() + "."
    return Tool.from_function(run_stub)
