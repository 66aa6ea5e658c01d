"""The steps of `doctor` that test the thinking, the token limits and the tool use of a model."""

import time
from collections.abc import Sequence
from dataclasses import replace

from profman.agent.runner import Message, Runner
from profman.agent.tools import Tool
from profman.checks import live
from profman.checks.speed import FirstTurnEstimate
from profman.evaluation.latency import StepResult
from profman.facts import Reply, is_reasoning_model_name
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, build_warning, filter_errors
from profman.formats.text import format_duration, format_list
from profman.hermes.prompt import DEFAULT_PROMPT_TOKENS
from profman.hermes.route import DELEGATE, MAIN
from profman.hermes.settings import Source
from profman.profile import Profile
lazy from profman.servers.registry import ServerRegistry

QUESTION = "What is the capital of France?"
_TOOL_TASK_PROMPT = (
    "Find the order number of customer Ada, then look up that order and tell me its status."
)
_ORDER_NUMBER = "7419"
_ORDER_STATUS = "backordered"
_TOOL_TASK_MAX_TURNS = 4
_MIN_CONCLUSIVE_MAX_TOKENS = 1024
_NON_REASONING_MAX_TOKENS = 200
_SUGGESTED_CONTEXT_LENGTH = 65536


class ModelSteps:
    """Checks of a profile's main model. The constructor probes the server and sends `QUESTION`."""

    def __init__(self, servers: ServerRegistry, profile: Profile) -> None:
        self.servers = servers
        self.profile = profile
        self.route = profile.routes[MAIN]
        self.runner = Runner(servers, self.route)
        self.model = self.runner.model
        self.observation = servers.probe_route(self.route, generate=True, ignore_cost=True)
        live_findings = live.evaluate_route(profile, self.route, self.observation, full_check=True)
        self.live_findings = [finding for finding in live_findings if finding.level != "note"]
        self.reply: Reply | None = None
        if self.observation.reply:
            initial_max_tokens = self._get_max_tokens()
            self.reply = self._send_messages(self.runner.build_initial_messages(QUESTION))
            if self.reply.finish_reason == "length" and self._get_max_tokens() > initial_max_tokens:
                # The reply showed thinking, which raises max_tokens.
                self.reply = self._send_messages(self.runner.build_initial_messages(QUESTION))
            reply_findings = live.check_reply(self.route, self.model, self.reply)
            self.live_findings += [
                finding for finding in reply_findings if not self._get_findings(finding.code)
            ]

    @property
    def replies(self) -> list[Reply]:
        return [reply for reply in (self.observation.reply, self.reply) if reply]

    @property
    def thinking_reply(self) -> Reply | None:
        """The first reply that contains thinking, if any."""
        return next((reply for reply in self.replies if reply.split.source), None)

    def check_startup(self, static_findings: list[Finding]) -> StepResult:
        deferred_codes = (FindingCode.TOOLS_REFUSED, FindingCode.MODEL_SILENT)
        failures = self._get_findings(
            *(finding.code for finding in self.observation.failures), FindingCode.MODEL_EMBEDDING
        )
        findings = filter_errors(static_findings) + [
            finding for finding in failures if finding.code not in deferred_codes
        ]
        return (
            "no" if findings else "the settings are valid, and the server has the model",
            findings,
        )

    def detect_reasoning(self) -> StepResult:
        if self.model.supports_thinking:
            evidence = "yes, according to the server's metadata"
        elif self.thinking_reply:
            evidence = "yes, the reply contains thinking"
        elif self.model.supports_thinking is None and is_reasoning_model_name(self.route.model):
            evidence = "possibly, based only on the model name"
        else:
            evidence = "no"
        details = [evidence]
        if self.model.parser:
            details.append(f"parser {self.model.parser}")
        if "think" in self.model.template.lower():
            details.append("template has thinking")
        elif self.model.template:
            details.append("template has no thinking")
        return "; ".join(details), []

    def locate_thinking(self) -> StepResult:
        if not self.replies:
            return "the model returned no reply"
        if not self.thinking_reply:
            reason = ""
            if self.model.supports_thinking and self.route.effort == "none":
                command = self.route.build_fix(effort=self.model.default_effort or "medium")
                reason = f", because reasoning_effort is none; `{command}` enables thinking"
            elif self.model.supports_thinking:
                reason = (
                    ", although the model supports it; a persona suppresses thinking in some models"
                )
            return f"the reply contained no thinking{reason}", self._get_findings(
                FindingCode.NO_ANSWER
            )
        location_by_source = {
            "field": f"in the {self.thinking_reply.reasoning_field} field",
            "tags": "in tags inside the answer",
            "preamble": "as a preamble",
        }
        detail = location_by_source[self.thinking_reply.split.source]
        findings = self._get_findings(FindingCode.NO_ANSWER)
        if findings:
            detail += ", and no answer follows"
        return detail, findings

    def check_max_tokens(self) -> StepResult:
        if not self.reply:
            return "the model returned no reply"
        findings = self._get_findings(FindingCode.BUDGET_SPENT)
        if findings and not self._can_answer_with_more_tokens():
            message = (
                f"{self.route.model} does not finish thinking, even with four times its max_tokens."
            )
            fix = "Check the model's template and parser, or choose another model."
            return "yes, even with a larger max_tokens", [
                build_error(FindingCode.NO_ANSWER, message, fix)
            ]
        if findings:
            return "yes, before any answer", findings
        return f"no, a simple question took {self.reply.completion_tokens:,} tokens", []

    def check_first_request(self, turn: FirstTurnEstimate | None) -> StepResult:
        findings = self._get_findings(
            FindingCode.MODEL_SILENT, FindingCode.LOAD_SLOW, FindingCode.GPU_SPILL
        )
        if turn:
            findings += [
                finding
                for finding in turn.iter_findings()
                if finding.code == FindingCode.WAIT_TOO_SHORT
            ]
        if findings:
            return "yes" if filter_errors(findings) else "possibly", findings
        if not turn:
            return (
                "the prompt processing rate could not be measured"
                if self.replies
                else "the model returned no reply"
            )
        first_token_time = format_duration(self.observation.load_seconds + turn.reading_seconds)
        return (
            f"no, the first token is expected after {first_token_time}, "
            f"and each attempt times out after {format_duration(self.route.timeout)}",
            [],
        )

    def check_truncation(self) -> StepResult:
        if not self.reply or not self.reply.split.answer:
            return "the model returned no answer"
        max_tokens = self.route.max_tokens or 0
        # This is only a warning, since a verbose model is truncated at any max_tokens.
        if self.reply.finish_reason != "length" or self.reply.completion_tokens < max_tokens:
            return "no", []
        fix = self.route.build_fix(max_tokens=max(live.SAFE_MAX_TOKENS, 2 * max_tokens))
        message = f"max_tokens is {max_tokens:,}, which truncates answers."
        return "yes", [build_warning(FindingCode.ANSWER_TRUNCATED, message, fix)]

    def check_handover(self) -> StepResult:
        """Send the answer to the delegate or the main model, and check that it has no thinking."""
        if not self.reply or not self.reply.split.answer:
            return "the model returned no answer to forward"
        delegate_runner = Runner(self.servers, self.profile.routes.get(DELEGATE, self.route))
        delegate_runner.stage = self.runner.stage
        messages = delegate_runner.build_initial_messages(
            f"Is this right? {self.reply.split.answer}"
        )
        delegate_reply = self._send_messages(messages, runner=delegate_runner)
        splits = [reply.split for reply in (*self.replies, delegate_reply)]
        fix = self.model.traits.thinking_tags_fix
        if any(split.mixed for split in splits):
            message = "The answer contains thinking, which the next agent receives."
            return "yes", [build_error(FindingCode.THINKING_LEAK, message, fix)]
        if any(split.source in ("tags", "preamble") for split in splits):
            message = "The answer contains inline thinking, which profman strips but other clients will forward."
            detail = "not through profman, but through other clients"
            return detail, [build_warning(FindingCode.THINK_TAGS, message, fix)]
        return f"no, {delegate_runner.route.model} received only the answer", []

    def check_tool_delivery(self) -> StepResult:
        findings = [
            replace(finding, level="error")
            for finding in self._get_findings(FindingCode.TOOLS_REFUSED, FindingCode.TOOLS_DROPPED)
        ]
        if not findings and not self.observation.tools_in_prompt:
            return (
                "the server reports no token counts"
                if self.replies
                else "the model returned no reply"
            )
        return "no" if findings else "yes", findings

    def check_tool_use(self) -> StepResult:
        """Run a task that needs two chained tool calls, and then a question that needs none."""
        tool_findings = self._get_findings(FindingCode.TOOLS_REFUSED, FindingCode.TOOLS_DROPPED)
        if tool_findings or not self.reply or not self.reply.has_output:
            return "this step requires tool support and an answer"
        queried_orders: list[str] = []

        def find_order(customer: str) -> str:
            """Find a customer's order number."""
            return _ORDER_NUMBER

        def order_status(order_number: str | int) -> str:
            """Look up the status of an order."""
            queried_orders.append(str(order_number))
            return _ORDER_STATUS if str(order_number) == _ORDER_NUMBER else "no such order"

        tools = [Tool.from_function(find_order), Tool.from_function(order_status)]
        body = self.route.body | {"max_tokens": self._get_max_tokens()}
        sources = self.route.sources | {"max_tokens": Source(location="doctor")}
        limited_route = replace(
            self.route, max_turns=_TOOL_TASK_MAX_TURNS, body=body, sources=sources
        )
        runner = Runner(self.servers, limited_route)
        runner.stage = self.runner.stage
        answer = runner.run_prompt(_TOOL_TASK_PROMPT, tools)
        if not answer.tool_calls:
            problem = "answered without calling a tool, so its answer was fabricated"
        elif _ORDER_NUMBER not in queried_orders or _ORDER_STATUS not in answer.answer.lower():
            problem = "did not use one tool's result in its answer"
        elif self._send_messages(self.runner.build_initial_messages(QUESTION), tools).tool_calls:
            problem = "called a tool for a question that requires none"
        else:
            return "yes", []
        message = f"{self.route.model} {problem}."
        fix = "For agent work, choose a larger model."
        return f"no, the model {problem}", [build_warning(FindingCode.TOOL_USE_POOR, message, fix)]

    def check_thinking_replay(self) -> StepResult:
        """Check that the thinking of a previous turn increases the prompt's token count."""
        if not self.thinking_reply:
            return "the reply contained no thinking"
        function = {"name": "get_weather", "arguments": "{}"}
        call = {"id": "call_0", "type": "function", "function": function}
        turn: Message = {"role": "assistant", "content": "", "tool_calls": [call]}
        result = {"role": "tool", "tool_call_id": "call_0", "content": "Sunny"}
        field_name = self.runner.get_reasoning_field(self.thinking_reply)
        thinking_turn = turn | {field_name: "I should look the weather up before I answer."}
        messages = self.runner.build_initial_messages(QUESTION)
        tokens_without_thinking = self._count_prompt_tokens([*messages, turn, result])
        tokens_with_thinking = self._count_prompt_tokens([*messages, thinking_turn, result])
        if not tokens_without_thinking:
            return "the server reports no token counts"
        if tokens_with_thinking > tokens_without_thinking:
            return "yes", []
        cause = "The chat template drops the thinking of previous turns"
        fix = "Use a chat template that renders the thinking of previous turns."
        if self.model.server_drops_thinking:
            cause = f"{self.model.traits.name} does not pass previous thinking to a GGUF's embedded template"
            fix = "Use a build of the model that has a RENDERER, or serve this file with llama-server."
        message = f"{cause}, so the model restarts after each tool call."
        return "no", [build_warning(FindingCode.THINKING_DROPPED, message, fix)]

    def check_long_prompt(self) -> StepResult:
        findings = self._get_findings(FindingCode.WINDOW_TOO_SMALL, FindingCode.MODEL_TOO_SMALL)
        if self.observation.served_context_length or findings:
            detail = "no" if filter_errors(findings) else "yes"
            if self.observation.served_context_length:
                detail += f", {self.observation.served_context_length:,} tokens are served"
            return detail, findings
        word_count = min(
            DEFAULT_PROMPT_TOKENS, (self.route.context or DEFAULT_PROMPT_TOKENS) * 3 // 4
        )
        try:
            prompt_tokens = self._count_prompt_tokens(
                self.runner.build_initial_messages("word " * word_count)
            )
        except ProfmanError as failure:
            if failure.code != FindingCode.WINDOW_FULL:
                raise
            prompt_tokens = 1
        if not prompt_tokens:
            return "the server reports no token counts"
        if prompt_tokens >= word_count:
            return f"yes, all {word_count:,} words were received", []
        fix = self.model.traits.context_length_fix.format(
            window=self.route.context or _SUGGESTED_CONTEXT_LENGTH
        )
        message = f"A {word_count:,}-word prompt was truncated."
        return "no", [build_error(FindingCode.WINDOW_TOO_SMALL, message, fix)]

    def list_remaining_findings(self, reported_findings: list[Finding]) -> StepResult:
        """Return the live findings whose codes are not in `reported_findings`."""
        codes = {finding.code for finding in reported_findings} | {FindingCode.BUDGET_SPENT}
        findings = [finding for finding in self.live_findings if finding.code not in codes]
        return (
            f"yes, {format_list([finding.code for finding in findings])}" if findings else "no",
            findings,
        )

    def _get_findings(self, *codes: str) -> list[Finding]:
        return [finding for finding in self.live_findings if finding.code in codes]

    def _count_prompt_tokens(self, messages: list[Message]) -> int:
        return self.runner.send_messages(messages, max_tokens=1).prompt_tokens

    def _get_max_tokens(self) -> int:
        """Return max_tokens for a probe. A short reply suffices unless it is a reasoning model."""
        thinks = self.model.supports_thinking or self.thinking_reply
        upper_bound = 4 * live.SAFE_MAX_TOKENS if thinks else _NON_REASONING_MAX_TOKENS
        return min(self.route.max_tokens or live.SAFE_MAX_TOKENS, upper_bound)

    def _send_messages(
        self,
        messages: list[Message],
        tools: Sequence[Tool] = (),
        runner: Runner | None = None,
        max_tokens: int = 0,
    ) -> Reply:
        deadline = time.monotonic() + self.servers.get_probe_timeout(self.route)
        return (runner or self.runner).send_messages(
            messages, tools, max_tokens or self._get_max_tokens(), deadline
        )

    def _can_answer_with_more_tokens(self) -> bool:
        """Retry `QUESTION` with up to four times max_tokens. Return False if it clearly fails."""
        max_tokens = 4 * self._get_max_tokens()
        if self.observation.served_context_length:
            max_tokens = min(max_tokens, self.observation.served_context_length // 2)
        reply = self._send_messages(
            self.runner.build_initial_messages(QUESTION), max_tokens=max_tokens
        )
        # A reply that ends at a small max_tokens or at the deadline is inconclusive.
        is_limit_too_small = (
            reply.finish_reason == "length" and max_tokens < _MIN_CONCLUSIVE_MAX_TOKENS
        )
        return reply.has_output or not reply.finish_reason or is_limit_too_small
