"""The steps of `doctor` that measure latency."""

import secrets

from profman.agent.runner import Runner
from profman.checks.prompt_cache import check_title_requests
from profman.checks.speed import estimate_first_turn
from profman.facts import Observation, Reply
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_warning
from profman.formats import urls
from profman.formats.text import format_duration, format_list
from profman.pipeline.prompt_prefix import measure_prompt
from profman.profile import Profile

StepResult = tuple[str, list[Finding]] | str
"""The detail text and the findings of a step, or the reason why it could not run."""

_UNMEASURED_REASON = "the prompt processing rate could not be measured"
_SAMPLE_SECONDS = 3
_MAX_SAMPLE_WORDS = 1500
_MIN_READING_SECONDS = 10
"""The prompt reading time below which the prompt cache is not tested."""


class LatencySteps:
    """Checks of the first turn's duration, the prompt cache and model eviction."""

    def __init__(
        self, runner: Runner, profile: Profile, observation: Observation, reply: Reply | None
    ) -> None:
        self.runner = runner
        self.profile = profile
        self.observation = observation
        self.reply = reply
        self.route = runner.route
        self.servers = runner.servers
        self.turn_forecast = estimate_first_turn(
            profile, self.route, observation, measure_prompt(profile)
        )

    def check_first_turn(self) -> StepResult:
        turn_forecast = self.turn_forecast
        if not turn_forecast:
            return _UNMEASURED_REASON
        largest_parts = sorted(
            turn_forecast.tokens_by_part, key=lambda part: -turn_forecast.tokens_by_part[part]
        )[:3]
        detail = (
            f"{format_duration(self.observation.load_seconds)} to start this time, "
            f"and {format_duration(turn_forecast.reading_seconds)} "
            f"to read {turn_forecast.prompt_tokens:,} tokens (largest parts: {format_list(largest_parts)})"
        )
        if self.reply and self.reply.split.thinking:
            thinking_seconds = self.reply.seconds - self.reply.first_token_seconds
            detail += (
                f"; thinking then took {format_duration(thinking_seconds)} for a simple question"
            )
        return detail, [
            finding
            for finding in turn_forecast.iter_findings()
            if finding.code == FindingCode.FIRST_TURN_SLOW
        ]

    def check_prompt_cache(self) -> StepResult:
        """Test the prompt cache by sending one prompt twice, and again after another request."""
        if self.route.standalone:
            return "Hermes does not run this profile"
        if not self.turn_forecast:
            return _UNMEASURED_REASON
        if self.turn_forecast.reading_seconds < _MIN_READING_SECONDS:
            return "not relevant, because the complete prompt is processed in seconds", []
        word_count = min(round(self.turn_forecast.rates.read * _SAMPLE_SECONDS), _MAX_SAMPLE_WORDS)
        text = secrets.token_hex(4) + " word" * word_count
        first_reply = self._send_prompt(text)
        repeated_reply = self._send_prompt(text)
        reading_time = format_duration(self.turn_forecast.reading_seconds)
        has_cache_counts = _reports_cache_hits(first_reply, repeated_reply)

        def is_cache_hit(reply: Reply) -> bool:
            if has_cache_counts:
                return reply.prompt_tokens - (reply.cached_tokens or 0) < word_count / 2
            return reply.first_token_seconds < first_reply.first_token_seconds / 2

        if not is_cache_hit(repeated_reply):
            message = f"The server has no prompt cache, so prompt processing takes {reading_time} on every turn."
            return "the server has no prompt cache", [
                build_warning(
                    FindingCode.CACHE_LOST, message, "Enable the server's prefix caching."
                )
            ]
        self._send_prompt("Name this chat.")
        final_reply = self._send_prompt(text)
        if has_cache_counts:
            measured = f"{final_reply.cached_tokens or 0:,} of {final_reply.prompt_tokens:,} tokens were cached"
        else:
            measured = (
                f"a prompt took {first_reply.first_token_seconds:.1f} seconds at first, "
                f"and {final_reply.first_token_seconds:.1f}"
            )
        measured += " after another request"
        if is_cache_hit(final_reply):
            return f"no, {measured}", []
        if findings := list(check_title_requests(self.profile)):
            return f"yes, {measured}", findings
        return (
            f"side requests would evict the cache ({measured}), but this model receives no title requests",
            [],
        )

    def check_eviction(self) -> StepResult:
        """Test whether loading a delegate's or an auxiliary task's model unloads the main model."""
        other_routes = {
            route.model: route
            for route in self.profile.routes.values()
            if route.slot.role in ("delegate", "auxiliary")
            and route.model != self.route.model
            and urls.is_same_server(route.check_url, self.route.check_url)
        }
        if not other_routes:
            return "no, the profile uses one model on this server", []
        server = self.servers.get_server(self.route)
        for other in other_routes.values():
            for route in (self.route, other):
                runner = Runner(self.servers, route)
                runner.send_messages(runner.build_initial_messages("Hello"), max_tokens=1)
            is_loaded = server.is_loaded(self.runner.model)
            if is_loaded is None:
                return "the server does not report its loaded models"
            if not is_loaded:
                message = f"Loading {other.model} for {other.slot} unloads {self.route.model}."
                fix = (
                    "Use one model for both slots, or two that fit in memory together. "
                    "On Ollama, OLLAMA_MAX_LOADED_MODELS must also allow two."
                )
                return "yes", [build_warning(FindingCode.MODELS_EVICT, message, fix)]
        return f"no, {self.route.model} stays loaded beside {format_list(other_routes)}", []

    def _send_prompt(self, text: str) -> Reply:
        return self.runner.send_messages([{"role": "user", "content": text}], max_tokens=1)


def _reports_cache_hits(first_reply: Reply, repeated_reply: Reply) -> bool:
    """Return whether `cached_tokens` can be used. Some proxies report 0 even for a cache hit."""
    if repeated_reply.cached_tokens is None or not repeated_reply.prompt_tokens:
        return False
    saved_seconds = first_reply.first_token_seconds - repeated_reply.first_token_seconds
    return repeated_reply.cached_tokens > 0 or saved_seconds < _SAMPLE_SECONDS / 2
