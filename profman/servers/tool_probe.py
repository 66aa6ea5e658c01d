"""Probe whether tool definitions reach the prompt."""

import secrets
from contextlib import suppress
from typing import Any

from profman.findings import ProfmanError
from profman.servers.chat import StreamAccumulator
from profman.servers.probe_session import ProbeSession
from profman.servers.prompt_rendering import fetch_rendered_prompt
from profman.setting_specs import BODY_FIELDS

_PROMPT_NEUTRAL_FIELDS = {"max_tokens", "options", *BODY_FIELDS}
_MAX_CHUNKS_BEFORE_TOOL_CALL = 300


def probe_tools(session: ProbeSession) -> bool | None:
    """Return whether a tool definition reaches the prompt, or None if the probe is inconclusive.

    Unless the server shows the tool in a rendered prompt, which costs no inference, the prompt's
    token count is compared with and without the tool.
    """
    session.registry.report_progress(f"Testing tool support of {session.route.model}")
    tool = _build_tool()
    if tool["function"]["name"] in fetch_rendered_prompt(session, {"tools": [tool]}):
        return True
    baseline_tokens = _count_baseline_tokens(session)
    reply = session.measure_prompt({"tools": [tool]})
    if reply.tool_calls:
        return True
    if not (reply.prompt_tokens and baseline_tokens):
        return None
    if reply.prompt_tokens > baseline_tokens:
        return True
    if session.model.traits.counts_tool_tokens:
        return False
    return _probe_tool_call(session)


def _count_baseline_tokens(session: ProbeSession) -> int:
    """Return the prompt's token count without tools."""
    # The load request has the same prompt, unless a field of the route may change it.
    load_reply = session.registry.load_model(session.route).reply
    if session.fields.keys() <= _PROMPT_NEUTRAL_FIELDS and load_reply.prompt_tokens:
        return load_reply.prompt_tokens
    return session.measure_prompt({}).prompt_tokens


def _build_tool() -> dict[str, Any]:
    # The name is random, so that it cannot be part of the chat template's own text.
    function = {
        "name": f"w{secrets.token_hex(2)}_weather",
        "description": "Get the weather",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    }
    return {"type": "function", "function": function}


def _probe_tool_call(session: ProbeSession) -> bool | None:
    """Return whether the model calls a tool when prompted to, or None if it has no output.

    This is the fallback for a server whose `prompt_tokens` may exclude tool definitions.
    """
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    for tool_choice in ({"tool_choice": "required"}, {}):
        request = {"messages": messages, "tools": [_build_tool()], **tool_choice}
        with suppress(ProfmanError):
            reply = session.send_request(request, _has_tool_call_or_long_answer)
            return bool(reply.tool_calls) if reply.has_output else None
    return None


def _has_tool_call_or_long_answer(accumulator: StreamAccumulator) -> bool:
    if accumulator.tool_calls:
        return True
    is_long = len(accumulator.content) > _MAX_CHUNKS_BEFORE_TOOL_CALL
    return is_long and bool(accumulator.split_text().answer)
