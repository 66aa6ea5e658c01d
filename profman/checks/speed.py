"""Predict the duration of a route's first turn from measured rates, and validate its timeouts."""

import math
from collections.abc import Iterator

from profman.checks.prompt_reductions import list_prompt_reductions
from profman.checks.reading_time import estimate_reading_seconds, estimate_slowdown
from profman.facts import Observation, Speed, TokenRates
from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_error, build_warning
from profman.fixes.fix import build_repair_fix
from profman.formats.text import format_duration, format_list
from profman.hermes import prompt
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import MAIN, Route
from profman.profile import Profile

SLOW_TURN_SECONDS = 60

_TIMEOUT_FACTOR = 2
"""The recommended ratio of a timeout to the prediction. A busy machine can be that much slower."""
_MIN_TIMEOUT_FACTOR = 0.75 * _TIMEOUT_FACTOR
"""The ratio below which a timeout is reported. It is lower, so that noise causes no new finding."""
_MIN_SAVING_SHARE = 0.1
_ANSWER_TOKENS = 20
_THINKING_TOKENS = 60
_HERMES_START_SECONDS = 3


class FirstTurnEstimate:
    """The predicted token counts and durations of a route's first turn, for a short question."""

    def __init__(
        self,
        profile: Profile,
        route: Route,
        observation: Observation,
        rates: TokenRates,
        prompt_assets: PromptAssets,
    ) -> None:
        self.profile = profile
        self.route = route
        self.observation = observation
        self.rates = rates
        self._prompt_assets = prompt_assets
        self.tokens_by_part = prompt.estimate_prompt_parts(
            profile.settings, route, profile.persona, prompt_assets
        )
        self.prompt_tokens = sum(self.tokens_by_part.values())
        self.uncounted_sources = prompt.list_uncounted_sources(profile.settings, prompt_assets)

    @property
    def reading_seconds(self) -> float:
        return self._estimate_reading_seconds(self.prompt_tokens)

    @property
    def writing_seconds(self) -> float:
        thinks = self.observation.thinking_disabled or (
            self.observation.reply and self.observation.reply.split.thinking
        )
        tokens = _ANSWER_TOKENS
        if thinks:
            tokens += _THINKING_TOKENS
        slowdown = estimate_slowdown(self.rates, self.observation.gpu_share, self.prompt_tokens)
        return tokens * slowdown / (self.rates.write or self.rates.read)

    @property
    def seconds(self) -> float:
        startup_seconds = 0 if self.route.standalone else _HERMES_START_SECONDS
        return startup_seconds + self.reading_seconds + self.writing_seconds

    @property
    def speed(self) -> Speed:
        read_rate = round(self.rates.read, 1)
        write_rate = self.rates.write and round(self.rates.write, 1)
        route = self.route
        seconds = round(self.seconds, 1)
        return Speed(
            route.profile,
            route.slot,
            self.prompt_tokens,
            read_rate,
            write_rate,
            seconds,
            self.uncounted_sources,
        )

    def iter_findings(self) -> Iterator[Finding]:
        """Yield findings for a timeout that is too short and for a slow first turn."""
        for finding in (*self._check_timeouts(), *self._check_first_turn()):
            yield finding.with_location(self.route.profile, self.route.slot)

    def _check_timeouts(self) -> Iterator[Finding]:
        route = self.route
        first_token_seconds = self.observation.load_seconds + self.reading_seconds
        if route.timeout >= first_token_seconds * _MIN_TIMEOUT_FACTOR or route.provider == "auto":
            return
        required_timeout = 60 * math.ceil(first_token_seconds * _TIMEOUT_FACTOR / 60)
        paths = [
            path for path, timeout in route.timeouts_by_path.items() if timeout < required_timeout
        ]
        repair = Repair(values_to_set=dict.fromkeys(paths, required_timeout))
        fix = build_repair_fix(route.profile)
        message = (
            f"{route.model} takes about {format_duration(first_token_seconds)} to load and read its first request, "
            f"and each attempt times out after {format_duration(route.timeout)}"
        )
        if route.timeout < first_token_seconds:
            yield build_error(FindingCode.WAIT_TOO_SHORT, f"{message}.", fix, repair)
        else:
            message += ", which leaves too little margin."
            yield build_warning(FindingCode.WAIT_TOO_SHORT, message, fix, repair)

    def _check_first_turn(self) -> Iterator[Finding]:
        if self.seconds <= SLOW_TURN_SECONDS or self.route.slot != MAIN:
            return
        message = f"The first answer will take about {format_duration(self.seconds)}."
        if self.uncounted_sources:
            message = (
                f"The first answer will take at least {format_duration(self.seconds)}, "
                f"not counting the tools of {format_list(self.uncounted_sources)}."
            )
        min_saving = self.seconds * _MIN_SAVING_SHARE
        if self.reading_seconds > min_saving:
            message += (
                f" `warm` would save {format_duration(self.reading_seconds)}, "
                "but only by spending that time earlier."
            )
        fixes = []
        for reduction in list_prompt_reductions(self.profile, self._prompt_assets):
            remaining_tokens = max(self.prompt_tokens - reduction.token_count, 0)
            saved_seconds = self.reading_seconds - self._estimate_reading_seconds(remaining_tokens)
            if saved_seconds > min_saving:
                saving = format_duration(saved_seconds)
                message += f" {reduction.description} would save {saving}, but {reduction.cost}."
                fixes.append(reduction.fix)
        fix = fixes[0] if fixes else "Use a smaller model, or a faster machine."
        yield build_warning(FindingCode.FIRST_TURN_SLOW, message, fix)

    def _estimate_reading_seconds(self, token_count: int) -> float:
        return estimate_reading_seconds(self.rates, self.observation.gpu_share, token_count)


def estimate_first_turn(
    profile: Profile, route: Route, observation: Observation, prompt_assets: PromptAssets
) -> FirstTurnEstimate | None:
    """Return the estimate for `route`, or None if it has no measured rates or runs no agent."""
    if not observation.rates or not route.runs_agent:
        return None
    return FirstTurnEstimate(profile, route, observation, observation.rates, prompt_assets)
