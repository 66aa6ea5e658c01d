"""Choose the command that ends a recorded failure, with values sized from the record."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import urls
from profman.formats.text import format_duration
from profman.hermes import compression, secrets
from profman.hermes.prompt import DEFAULT_PROMPT_TOKENS
from profman.hermes.route import MAIN, Route
from profman.profile import Profile
from profman.usage.tally import Problem, SlotTally, get_median
from profman.usage.turns import CONNECTION_FAILED, CONTEXT_FULL, THINKING_ONLY

_MIN_MAX_TOKENS = 8192
_MAX_TOKENS_FACTOR = 4
"""A truncated reply gives only a lower bound for the tokens that it needed."""
_MIN_MAX_TOKENS_GAIN = 1.25
_THRESHOLD_SHARE = 0.75
"""The suggested compression threshold, as a share of the largest prompt that the server accepted."""
_MIN_TIMEOUT_SECONDS = 300
_TIMEOUT_FACTOR = 3
_MIN_MAX_TURNS = 30


@dataclass(frozen=True)
class Incident:
    """A problem of `route`, and the settings under which it last occurred."""

    problem: Problem
    tally: SlotTally
    profile: Profile
    route: Route
    previous_profile: Profile
    """The profile before profman's later changes."""
    previous_route: Route
    is_edited_by_hand: bool
    """Whether another program has written the config since, so that its values then are unknown."""


class Remedy(NamedTuple):
    """What to say and to do about a problem."""

    explanation: str
    fix: str
    is_obsolete: bool
    """Whether the cause has been removed since the problem last occurred."""
    max_tokens: int = 0
    timeout: int = 0


def choose_remedy(incident: Incident) -> Remedy:
    match incident.problem.latest.kind:
        case "truncated":
            return _remedy_truncation(incident)
        case "timeout":
            return _remedy_timeout(incident)
        case "empty":
            return _remedy_empty_reply(incident)
        case "error":
            return _remedy_error(incident)
        case "turn_limit":
            return _remedy_turn_limit(incident)


def _remedy_truncation(incident: Incident) -> Remedy:
    route = incident.route
    failure = incident.problem.latest
    previous_limit = incident.previous_route.explicit_max_tokens or 0
    limit = failure.completion_tokens or previous_limit
    min_new_limit = limit * _MIN_MAX_TOKENS_GAIN
    is_below_limit = previous_limit >= min_new_limit and not incident.is_edited_by_hand
    if failure.reason == CONTEXT_FULL or not limit or is_below_limit:
        explanation = "The server stopped before max_tokens, as it does when its context is full."
        return _remedy_full_context(incident, explanation)
    explanation = f"The last one stopped at {limit:,} tokens."
    max_tokens = _size_max_tokens(route, incident.tally, limit)
    if max_tokens < min_new_limit:
        explanation += " The context has no room for more, so the model must think less."
        efforts = ("none",) if incident.previous_route.effort == "low" else ("low", "none")
        return Remedy(explanation, route.build_fix(effort=efforts[0]), route.effort in efforts)
    is_raised = (route.explicit_max_tokens or 0) >= min_new_limit
    is_removed = bool(previous_limit) and not route.explicit_max_tokens
    fix = route.build_fix(max_tokens=max_tokens)
    return Remedy(explanation, fix, is_raised or is_removed, max_tokens=max_tokens)


def _size_max_tokens(route: Route, tally: SlotTally, reached_tokens: int) -> int:
    prompt_tokens = get_median(tally.prompt_tokens) or DEFAULT_PROMPT_TOKENS
    context_length = route.context or route.rules.min_context_length
    # `check` warns of a limit above half of the context length.
    available_tokens = min(context_length - prompt_tokens, context_length // 2)
    longest_reply_tokens = max(tally.completion_tokens, default=0)
    desired_tokens = max(
        _MAX_TOKENS_FACTOR * reached_tokens, 2 * longest_reply_tokens, _MIN_MAX_TOKENS
    )
    return min(desired_tokens, available_tokens)


def _remedy_full_context(incident: Incident, explanation: str) -> Remedy:
    """Compress earlier or, if no conversation was long, repair the context length."""
    route = incident.route
    prompt_sizes = incident.tally.prompt_tokens
    threshold = int(max(prompt_sizes, default=0) * _THRESHOLD_SHARE) // 1000 * 1000
    min_threshold = max(2 * min(prompt_sizes, default=0), compression.MIN_DELEGATE_TOKEN_LIMIT)
    fix = build_repair_fix(route.profile)
    if threshold > min_threshold and not route.rules.is_legacy:
        fix = route.build_fix(compress_at=threshold)
    previous_room = _compute_room(incident.previous_profile, incident.previous_route)
    return Remedy(explanation, fix, _compute_room(incident.profile, route) > previous_room)


def _compute_room(profile: Profile, route: Route) -> int:
    """Return the tokens that remain for a reply just before a compression."""
    context_length = route.required_context_length
    threshold = compression.compute_threshold(profile.settings, route, context_length).value
    return context_length - int(threshold or context_length)


def _remedy_timeout(incident: Incident) -> Remedy:
    route = incident.route
    previous_timeout = incident.previous_route.timeout
    waited_seconds = min(
        incident.problem.latest.timeout_seconds or previous_timeout, previous_timeout
    )
    slowest_seconds = max(incident.tally.first_token_seconds, default=0)
    explanation = f"The last request waited {format_duration(waited_seconds)}."
    if slowest_seconds >= 1:
        explanation += f" The slowest first token took {format_duration(slowest_seconds)}."
    desired_seconds = _TIMEOUT_FACTOR * max(waited_seconds, slowest_seconds)
    timeout = max(60 * math.ceil(desired_seconds / 60), _MIN_TIMEOUT_SECONDS)
    if previous_timeout >= timeout and not incident.is_edited_by_hand:
        explanation += " That is less than the profile allows, so a proxy or the network ended it."
        return _remedy_outage(
            incident, explanation, build_fix(Operation.CHECK, profile=route.profile)
        )
    is_raised = route.timeout > previous_timeout or route.timeout >= timeout
    return Remedy(explanation, route.build_timeout_fix(timeout), is_raised, timeout=timeout)


def _remedy_empty_reply(incident: Incident) -> Remedy:
    route = incident.route
    if incident.problem.latest.reason == THINKING_ONLY:
        explanation = "The model thought and then stopped. Without thinking, it must answer."
        return Remedy(explanation, route.build_fix(effort="none"), route.effort == "none")
    return _remedy_with_other_model(incident, "The model sent no answer, even after retries.")


def _remedy_error(incident: Incident) -> Remedy:
    route = incident.route
    reason = incident.problem.latest.reason
    if reason == "context_overflow":
        return _remedy_full_context(incident, "The prompt did not fit the server's context.")
    if reason in ("auth", "auth_permanent"):
        return _remedy_outage(
            incident, "The server rejected the API key.", route.build_fix(ask_key=True)
        )
    if reason == "model_not_found":
        fix = _build_placeholder_fix(route.build_fix(model="MODEL"))
        return _remedy_outage(incident, "The server did not have the model.", fix)
    if reason == CONNECTION_FAILED:
        url = secrets.mask_text(route.base_url)
        check = build_fix(Operation.CHECK, profile=route.profile)
        fix = Fix(t"Start the server at {url}, then run: {check}")
        return _remedy_outage(incident, "The connection failed or was closed.", fix)
    return _remedy_with_other_model(incident, f"Hermes's error code is {reason or 'unknown'}.")


def _remedy_outage(incident: Incident, explanation: str, fix: Fix) -> Remedy:
    """Return the remedy of an error that fails every turn, so that a completed one shows its end."""
    has_recovered = incident.tally.latest_completed_time > incident.problem.latest_time
    has_moved = incident.route.endpoint_identity != incident.previous_route.endpoint_identity
    return Remedy(explanation, fix, has_recovered or has_moved)


def _remedy_with_other_model(incident: Incident, explanation: str) -> Remedy:
    """Add a fallback or, if there is one, replace the model."""
    route = incident.route
    fallback_models = _list_fallback_models(incident.profile, route)
    other_models = [
        other.model
        for other in incident.profile.routes.values()
        if other.runs_agent
        and other.model not in (route.model, *fallback_models)
        and urls.is_same_server(other.base_url, route.base_url)
    ]
    model = other_models[0] if other_models else "MODEL"
    if route.slot == MAIN and not fallback_models:
        fix = build_fix(Operation.FALLBACK_ADD, profile=route.profile, model=model)
    else:
        fix = route.build_fix(model=model)
    if not other_models:
        fix = _build_placeholder_fix(fix)
    added_models = fallback_models - _list_fallback_models(incident.previous_profile, route)
    return Remedy(explanation, fix, bool(added_models))


def _list_fallback_models(profile: Profile, route: Route) -> set[str]:
    routes = profile.routes.values()
    return {other.model for other in routes if other.slot.is_fallback_of(route.slot.owner)}


def _remedy_turn_limit(incident: Incident) -> Remedy:
    route = incident.route
    previous_limit = incident.previous_route.max_turns or 0
    fix = route.build_fix(max_turns=max(2 * previous_limit, _MIN_MAX_TURNS))
    is_raised = not route.max_turns or route.max_turns > previous_limit
    return Remedy("Hermes stopped it while it was still calling tools.", fix, is_raised)


def _build_placeholder_fix(fix: Fix) -> Fix:
    list_command = build_fix(Operation.MODELS)
    return Fix(t"Choose a MODEL from `{list_command}`, then run: {fix}")
