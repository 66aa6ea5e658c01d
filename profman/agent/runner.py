"""Send a prompt to a route, run the tools that the model calls, and report how the run ended."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from profman import facts
from profman.agent.tools import Tool
from profman.facts import MIN_CONTEXT_LENGTH, Reply, ToolCall
from profman.finding_codes import FindingCode
from profman.findings import (
    Finding,
    ProfmanError,
    Report,
    build_error,
    build_note,
    build_warning,
    create_error,
)
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import urls
from profman.formats.thinking import extract_conclusion
from profman.hermes.route import Route
lazy from profman.servers.chat import StreamAccumulator
lazy from profman.servers.registry import ServerRegistry

Status = Literal["completed", "truncated", "ended_early", "max_turns", "overflow"]
Event = Literal["thinking", "tool", "result", "retry", "handover"]
Listener = Callable[[Event, str], None]
Message = dict[str, Any]

RETRY_INSTRUCTION = "Keep your thinking short this time, and give your answer or call a tool."
FINAL_ANSWER_INSTRUCTION = "You have no tool calls left. Answer now, from what you have."
MAX_TOOL_RESULT_LENGTH = 20_000
_DEFAULT_MAX_TURNS = 500
"""The turn limit of a profile that sets none."""
_ASSUMED_MAX_TOKENS = 4096
"""The max_tokens for a retry or a fix if neither the route nor the reply has a token count."""
_MIN_SUGGESTED_MAX_TOKENS = 1024
_MAX_TOKENS_REACHED_RATIO = 0.9
"""The fraction of max_tokens below which a truncated reply is attributed to the context length."""


@dataclass(kw_only=True)
class Answer(Report):
    """The result of running a prompt.

    Attributes:
        answer: The final reply, without thinking.
        thinking: The thinking of all turns.
        status: How the run ended.
        salvaged: Whether `answer` was taken from the end of unterminated thinking.
        turns: The number of replies, including retries.
        tool_calls: The name of the tool in each call, in order.
        prompt_tokens: The prompt tokens of all turns.
        completion_tokens: The completion tokens of all turns.
    """

    answer: str = ""
    thinking: str = ""
    status: Status = "completed"
    salvaged: bool = False
    turns: int = 0
    tool_calls: list[str] = field(default_factory=list)
    prompt_tokens: int = 0
    completion_tokens: int = 0


def build_client_fields(route: Route) -> dict[str, Any]:
    """Return the request fields of `route`, without those that only Hermes adds."""
    fields = {
        name: value
        for name, value in route.body.items()
        if route.is_explicit(name)
        and (name not in ("think", "options") or route.get_source(name).is_in_extra_body)
    }
    if urls.get_host(route.base_url) == "api.openai.com" and "max_tokens" in fields:
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    return fields


def require_runnable_route(route: Route) -> None:
    """Raise `ProfmanError` if `route` has no model, is invalid, or is unsupported by profman."""
    if not route.model:
        fix = route.build_fix(model="MODEL")
        raise create_error(
            FindingCode.MODEL_UNSET, f"{route.profile} has no model configured.", fix
        )
    # In particular, a local provider with no URL must not fall back to a hosted one.
    if route.resolution_errors:
        raise ProfmanError(
            replace(route.add_default_fix(route.resolution_errors[0]), level="error")
        )
    if reason := route.probe_skip_reason:
        message = f"profman cannot run {route.profile}: {reason}."
        raise create_error(
            FindingCode.ROUTE_UNSUPPORTED, message, build_fix(Operation.SHOW, profile=route.profile)
        )


class Runner:
    """Sends prompts to one route, with `persona` as the system message."""

    def __init__(
        self,
        servers: ServerRegistry,
        route: Route,
        persona: str = "",
        listener: Listener | None = None,
    ) -> None:
        require_runnable_route(route)
        self.servers = servers
        self.route = route
        self.listener = listener
        self.persona = persona.strip()
        self.model = servers.get_model(route)
        self.stage = f"Waiting for {route.model}"
        self.last_max_tokens = 0

    def build_initial_messages(self, prompt: str) -> list[Message]:
        system = [{"role": "system", "content": self.persona}] if self.persona else []
        return [*system, {"role": "user", "content": prompt}]

    def send_messages(
        self,
        messages: list[Message],
        tools: Sequence[Tool] = (),
        max_tokens: int | None = None,
        deadline: float = float("inf"),
        stop_when: Callable[[StreamAccumulator], bool] | None = None,
    ) -> Reply:
        """Send one chat request, and return the reply.

        `max_tokens` overrides that of the route. `deadline` is a value of `time.monotonic`.
        `stop_when` ends the stream when it returns True, and is ignored if there is a listener.
        """
        request = {
            **build_client_fields(self.route),
            "model": self.route.model,
            "messages": messages,
        }
        if max_tokens:
            name = "max_completion_tokens" if "max_completion_tokens" in request else "max_tokens"
            request[name] = max_tokens
        if tools:
            request["tools"] = [tool.definition for tool in tools]
        self.servers.report_progress(self.stage)
        request = self.servers.get_server(self.route).prepare_request(
            request, self.model, self.route.timeout
        )
        emitted_length = 0

        def emit_thinking(thinking: str) -> None:
            nonlocal emitted_length
            if self.listener and len(thinking) > emitted_length:
                self.listener("thinking", thinking[emitted_length:])
                emitted_length = len(thinking)

        def handle_chunk(accumulator: StreamAccumulator) -> bool:
            split = accumulator.split_text()
            # The last line of a preamble may turn out to announce the answer.
            is_preamble_open = split.source == "preamble" and not split.answer
            emit_thinking(
                split.thinking.rpartition("\n")[0].rstrip() if is_preamble_open else split.thinking
            )
            return False

        reply = self.servers.send_chat(
            self.route,
            request,
            deadline=deadline,
            should_stop=handle_chunk if self.listener else stop_when,
        )
        emit_thinking(reply.split.thinking)
        return reply

    def run_prompt(
        self, prompt: str, tools: Sequence[Tool] = (), *, salvage: bool = False
    ) -> Answer:
        """Run `prompt` until the model answers or reaches the turn limit, and return the result.

        With `salvage`, the end of unterminated thinking is used if there is no answer.
        """
        result = Answer()
        messages = self.build_initial_messages(prompt)
        max_turns = self.route.max_turns or _DEFAULT_MAX_TURNS
        try:
            for _ in range(max_turns):
                reply = self._run_turn(messages, tools, result)
                if not tools or not _has_tool_calls(reply):
                    return self._finalize_answer(reply, result, salvage)
                messages += self._run_tool_calls(reply, tools, result)
            # Some templates drop all earlier thinking at a new user message, so none is added.
            _append_instruction(messages, FINAL_ANSWER_INSTRUCTION)
            self._finalize_answer(self._run_turn(messages, (), result), result, salvage)
        except ProfmanError as failure:
            if failure.code == FindingCode.WINDOW_FULL:
                result.findings = [self._report_context_full("The prompt")]
            elif failure.code == FindingCode.BUDGET_TOO_LARGE:
                fix = self.route.build_fix(
                    max_tokens=(self.route.max_tokens or _ASSUMED_MAX_TOKENS) // 2
                )
                result.findings = [replace(failure.findings[0], fix=fix)]
            else:
                raise
            result.status = "overflow"
            return result
        if result.status in ("completed", "ended_early"):
            result.status = "max_turns"
        message = f"The model was still calling tools after {max_turns} turns, so a final answer was requested."
        result.findings.append(
            build_warning(FindingCode.MAX_TURNS, message, self.route.build_fix(max_turns="N"))
        )
        return result

    def is_context_full(self, reply: Reply, max_tokens: int | None) -> bool:
        """Return whether `reply` was truncated by the context length, and not by `max_tokens`."""
        total_tokens = reply.prompt_tokens + reply.completion_tokens
        if reply.finish_reason != "length" or not reply.completion_tokens:
            return False
        context_length = self.servers.fetch_context_length(self.route)
        if context_length:
            return total_tokens >= context_length - 1
        return bool(max_tokens and reply.completion_tokens < _MAX_TOKENS_REACHED_RATIO * max_tokens)

    def _run_turn(self, messages: list[Message], tools: Sequence[Tool], result: Answer) -> Reply:
        """Request one reply. If thinking exhausts max_tokens, retry once with up to twice as many."""
        max_tokens = self.route.explicit_max_tokens
        reply = self.send_messages(messages, tools)
        self._record_reply(reply, result)
        has_output = reply.split.answer or _has_tool_calls(reply)
        if (
            reply.finish_reason == "length"
            and not has_output
            and not self.is_context_full(reply, max_tokens)
        ):
            max_tokens = 2 * (max_tokens or reply.completion_tokens) or _ASSUMED_MAX_TOKENS
            if context_length := self.servers.fetch_context_length(self.route):
                max_tokens = max(
                    1,
                    min(max_tokens, context_length - reply.prompt_tokens - len(RETRY_INSTRUCTION)),
                )
            notice = (
                f"The model reached max_tokens while thinking. Retrying with {max_tokens:,} tokens."
            )
            self._emit_event("retry", notice)
            _append_instruction(messages, RETRY_INSTRUCTION)
            reply = self.send_messages(messages, tools, max_tokens)
            self._record_reply(reply, result)
        self.last_max_tokens = max_tokens or reply.completion_tokens
        if self.is_context_full(reply, max_tokens):
            result.findings.append(self._report_context_full("The reply"))
        elif self._has_exceeded_context(reply):
            message = (
                "The reply exceeded the context length, so the start of the prompt was discarded."
            )
            fix = self.route.build_fix(context="N")
            result.findings.append(build_warning(FindingCode.WINDOW_FULL, message, fix))
        return reply

    def _record_reply(self, reply: Reply, result: Answer) -> None:
        """Add the token counts and the thinking of `reply` to `result`."""
        result.turns += 1
        result.prompt_tokens += reply.prompt_tokens
        result.completion_tokens += reply.completion_tokens
        result.thinking = "\n\n".join(filter(None, (result.thinking, reply.split.thinking)))

    def _run_tool_calls(self, reply: Reply, tools: Sequence[Tool], result: Answer) -> list[Message]:
        """Run the tool calls of `reply`, and return the messages to append to the history."""
        tool_by_name = {tool.name: tool for tool in tools}
        calls = list(map(_serialize_tool_call, reply.tool_calls))
        assistant_message: Message = {
            "role": "assistant",
            "content": reply.split.answer,
            "tool_calls": calls,
        }
        if reply.split.thinking:
            assistant_message[self.get_reasoning_field(reply)] = reply.split.thinking
        messages = [assistant_message]
        for call in reply.tool_calls:
            self._emit_event("tool", f"{call.name}({call.arguments})")
            if tool := tool_by_name.get(call.name):
                output = tool.call(call.arguments)
            else:
                output = f"Error: there is no such tool. There are: {', '.join(tool_by_name)}."
            if len(output) > MAX_TOOL_RESULT_LENGTH:
                output = f"{output[:MAX_TOOL_RESULT_LENGTH]}\n[cut after {MAX_TOOL_RESULT_LENGTH} characters]"
            self._emit_event("result", output)
            result.tool_calls.append(call.name)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
        return messages

    def get_reasoning_field(self, reply: Reply) -> str:
        """Return the message field in which to send the thinking of `reply` back to the server."""
        return self.model.traits.replay_field or reply.reasoning_field or "reasoning_content"

    def _finalize_answer(self, reply: Reply, result: Answer, salvage: bool) -> Answer:
        """Set the answer, the status and the findings of `result` from the final `reply`."""
        result.answer = reply.split.answer
        self._set_status(reply, result, salvage)
        tags_fix = self.model.traits.thinking_tags_fix
        if result.status == "truncated" and self._may_be_thinking(reply):
            message = "The text may be unfinished thinking, since it ended before any closing tag."
            result.findings.append(build_note(FindingCode.THINKING_LEAK, message, tags_fix))
        if reply.split.mixed:
            message = (
                "The answer starts with thinking that cannot be separated from the conclusion."
            )
            result.findings.append(build_warning(FindingCode.THINKING_LEAK, message, tags_fix))
        return result

    def _set_status(self, reply: Reply, result: Answer, salvage: bool) -> None:
        """Set `result.status` and add a finding, unless `reply` is a complete answer."""
        split = reply.split
        is_truncated = reply.finish_reason == "length"
        suggested_max_tokens = max(_MIN_SUGGESTED_MAX_TOKENS, 2 * self.last_max_tokens)
        max_tokens_fix = self.route.build_fix(max_tokens=suggested_max_tokens)
        if not result.ok:
            result.status = "truncated" if split.answer else "overflow"
        elif reply.finish_reason in facts.ABORTED_FINISH_REASONS:
            result.status = "truncated" if split.answer else "ended_early"
            message = f"The server aborted the reply (finish reason: {reply.finish_reason})."
            result.findings.append(
                build_error(FindingCode.ANSWER_TRUNCATED, message, "Check the server's log.")
            )
        elif split.answer and is_truncated:
            result.status = "truncated"
            message = "The model reached max_tokens before its answer ended."
            result.findings.append(
                build_error(FindingCode.ANSWER_TRUNCATED, message, max_tokens_fix)
            )
        elif is_truncated:
            result.status = "ended_early"
            message = "The model exhausted max_tokens on thinking twice, and returned no answer."
            result.findings.append(build_error(FindingCode.BUDGET_SPENT, message, max_tokens_fix))
        elif not split.answer and split.thinking and salvage:
            result.status = "ended_early"
            result.salvaged = True
            result.answer = extract_conclusion(split.thinking)
            message = "The model stopped inside its thinking, so the answer is the end of the thinking text."
            result.findings.append(build_note(FindingCode.NO_ANSWER, message))
        elif not split.answer:
            result.status = "ended_early"
            problem = "stopped inside its thinking" if split.thinking else "sent an empty reply"
            fix = build_fix(Operation.DOCTOR, profile=self.route.profile)
            if split.thinking:
                fix = Fix(t"{fix} (or add --salvage to use the conclusion of the thinking)")
            message = f"The model {problem}. Raising max_tokens cannot help."
            result.findings.append(build_error(FindingCode.NO_ANSWER, message, fix))

    def _may_be_thinking(self, reply: Reply) -> bool:
        """Return whether `reply` may be an unterminated thinking block that the template opened."""
        if reply.split.source or self.route.effort == "none":
            return False
        return self.model.supports_thinking is not False

    def _has_exceeded_context(self, reply: Reply) -> bool:
        total_tokens = reply.prompt_tokens + reply.completion_tokens
        if not self.model.traits.truncates_prompts or total_tokens <= (
            self.model.served_context_length or MIN_CONTEXT_LENGTH
        ):
            return False
        return total_tokens > (self.servers.fetch_context_length(self.route) or total_tokens)

    def _report_context_full(self, subject: str) -> Finding:
        context_length = self.servers.fetch_context_length(self.route)
        size = f" of {context_length:,} tokens" if context_length else ""
        fix = self.route.build_fix(context=2 * context_length if context_length else "N")
        message = f"{subject} exceeds the context length{size}. Raising max_tokens cannot help."
        return build_error(FindingCode.WINDOW_FULL, message, fix)

    def _emit_event(self, event: Event, text: str) -> None:
        if self.listener:
            self.listener(event, text)


def _append_instruction(messages: list[Message], instruction: str) -> None:
    messages[-1] = {**messages[-1], "content": f"{messages[-1]['content']}\n\n{instruction}"}


def _has_tool_calls(reply: Reply) -> bool:
    """Return whether `reply` has tool calls, and none of them is truncated."""
    return bool(reply.tool_calls) and (
        reply.finish_reason not in facts.INCOMPLETE_FINISH_REASONS
        or all(map(_has_valid_arguments, reply.tool_calls))
    )


def _has_valid_arguments(call: ToolCall) -> bool:
    try:
        return isinstance(json.loads(call.arguments), dict)
    except ValueError, RecursionError:
        return False


def _serialize_tool_call(call: ToolCall) -> Message:
    # Servers reject a history that contains arguments which are not JSON.
    function = {
        "name": call.name,
        "arguments": call.arguments if _has_valid_arguments(call) else "{}",
    }
    return {"id": call.id, "type": "function", "function": function}
