"""Probe a route: its served context length, its tool support, and whether the model answers."""

import json
import time
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from profman.facts import Model, Observation, TokenRates
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError
from profman.hermes.route import Route
from profman.servers.answer_probe import probe_answer
from profman.servers.context_probe import probe_context_length, probe_max_tokens
from profman.servers.probe_cache import (
    AnswerProbeEntry,
    ToolProbeEntry,
    build_answer_key,
    build_rates_key,
    build_tools_key,
)
from profman.servers.probe_session import ProbeSession
from profman.servers.read_rate_probe import probe_read_rate
from profman.servers.tool_probe import probe_tools
lazy from profman.servers.registry import ServerRegistry

_CACHE_THRESHOLD_SECONDS = 2
"""The results of probes that take longer than this are cached."""
_MISSING_MODEL_CODES = (
    FindingCode.MODEL_MISSING,
    FindingCode.REQUEST_REJECTED,
    FindingCode.URL_INVALID,
)


class ObservationKey(NamedTuple):
    """Identifies the probes that can share one `Observation` within a command."""

    model: str
    connection: Hashable
    options: Hashable


def build_observation_key(route: Route, generate: bool, base_model: str) -> ObservationKey:
    connection = (
        route.check_url,
        route.api_key,
        route.tls_verify,
        route.proxy,
        *route.headers.items(),
    )
    options = (
        json.dumps(route.body, sort_keys=True, default=str, skipkeys=True),
        route.standalone,
        route.required_context_length,
        route.runs_agent,
        route.is_explicit("reasoning_effort"),
        generate,
        base_model,
    )
    return ObservationKey(route.model, connection, options)


def run_probes(
    registry: ServerRegistry, route: Route, *, generate: bool, base_model: str, ignore_cost: bool
) -> Observation:
    """Return a new observation of `route`. `ServerRegistry.probe_route` documents the parameters."""
    observation = Observation()
    try:
        if base_model:
            base_route = replace(route, model=base_model)
            if registry.is_model_listed(base_route):
                observation.base = registry.get_model(base_route)
        model = registry.get_model(route)
        observation.model = model
        observation.served_context_length = model.served_context_length
        skip_reason = "" if ignore_cost else _get_skip_reason(registry, route, model)
        if generate and skip_reason:
            observation.skipped_checks.append(
                f"No request was sent to {route.model}: {skip_reason}."
            )
        elif generate and not model.non_chat_kind:
            _run_generation_probes(registry, route, observation)
        if registry.get_server(route).listed_models is None and not observation.reply:
            observation.skipped_checks.append(
                "The server lists no models, so the model name was not checked."
            )
    except ProfmanError as failure:
        observation.failures += _get_failure_findings(failure, observation)
    _record_effort_errors(registry, route, observation)
    return observation


def _get_skip_reason(registry: ServerRegistry, route: Route, model: Model) -> str:
    """Return why no chat request should be sent to `model`, or an empty string."""
    if registry.get_server(route).may_charge(route, model):
        return "a request may cost money"
    if model.is_unloaded:
        return "the model is not loaded, and loading it could evict another model"
    return ""


def _get_failure_findings(failure: ProfmanError, observation: Observation) -> list[Finding]:
    """Return the findings of `failure`, or `model-missing` if an unlisted model did not load."""
    unlisted_error = observation.model.unlisted_error if observation.model else None
    if unlisted_error and not observation.load_seconds and failure.code in _MISSING_MODEL_CODES:
        return [unlisted_error]
    return list(failure.findings)


def _record_effort_errors(registry: ServerRegistry, route: Route, observation: Observation) -> None:
    """Update the model's effort levels from any effort error in `observation`."""
    error_message = observation.default_effort_error or "".join(
        finding.message
        for finding in observation.failures
        if finding.code == FindingCode.EFFORT_REJECTED
    )
    if observation.model and error_message:
        registry.record_effort_rejection(route, error_message)
        observation.model = registry.get_model(route)


def _run_generation_probes(
    registry: ServerRegistry, route: Route, observation: Observation
) -> None:
    observation.model = registry.fetch_complete_model(route)
    session = ProbeSession(registry, route)
    _probe_answer_and_tools(session, observation)
    observation.default_effort_error = session.default_effort_error
    if observation.reply and observation.reply.has_output:
        probe_context_length(session, observation)
        probe_max_tokens(session, observation)
    if session.keep_alive_fields:
        observation.retention_seconds = session.server.fetch_retention(route).seconds


def _probe_answer_and_tools(session: ProbeSession, observation: Observation) -> None:
    """Record the results of the answer probe and the tool probe, each from the cache if possible."""
    start_time = time.monotonic()
    cache = session.registry.probe_cache
    answer_key = build_answer_key(session)
    tools_key = build_tools_key(session)
    cached_answer = cache.get_answer_entry(answer_key)
    cached_tools = cache.get_tool_entry(tools_key)
    # If a probe is repeated and fails, its previous result must not remain in the cache.
    if not cached_answer:
        cache.remove_entry(answer_key)
    if not cached_tools:
        cache.remove_entry(tools_key)
    observation.is_cached = bool(cached_answer or cached_tools)

    if not (cached_answer and cached_tools):
        is_loaded = _probe_model_load(session, observation)
        if not is_loaded:
            return

    if cached_answer:
        observation.reply = cached_answer.build_reply()
        observation.thinking_disabled = cached_answer.thinking_disabled
    else:
        disable_thinking = bool(cached_tools and cached_tools.thinking_disabled)
        observation.reply, observation.thinking_disabled = probe_answer(
            session, disable_thinking=disable_thinking
        )

    if cached_tools:
        _apply_tool_entry(session, observation, cached_tools)
    elif session.route.runs_agent:
        _run_tool_probe(session, observation)
        _run_read_rate_probe(session, observation)

    was_slow = time.monotonic() - start_time > _CACHE_THRESHOLD_SECONDS
    should_cache = (observation.is_cached or was_slow) and not session.default_effort_error
    if should_cache and not cached_answer:
        _cache_answer_result(session, observation, answer_key)
    if should_cache and not cached_tools:
        _cache_tool_result(session, observation, tools_key)


def _probe_model_load(session: ProbeSession, observation: Observation) -> bool:
    """Load the model and record the result. Return whether the load request finished."""
    load = session.registry.load_model(session.route)
    observation.served_context_length = load.served_context_length
    observation.gpu_share = load.gpu_share
    observation.load_seconds = load.reply.first_token_seconds
    if not load.reply.finish_reason:
        observation.reply = load.reply
        return False
    return True


def _apply_tool_entry(
    session: ProbeSession, observation: Observation, entry: ToolProbeEntry
) -> None:
    latest_rates = session.registry.probe_cache.get_rates(build_rates_key(session))
    observation.tools_in_prompt = True
    observation.rates = latest_rates or entry.rates
    observation.load_seconds = max(observation.load_seconds, entry.load_seconds)
    observation.gpu_share = entry.gpu_share


def _run_tool_probe(session: ProbeSession, observation: Observation) -> None:
    try:
        observation.tools_in_prompt = probe_tools(session)
    except ProfmanError as failure:
        if failure.code not in (FindingCode.TOOLS_REFUSED, FindingCode.REQUEST_REJECTED):
            raise
        observation.failures += [
            replace(finding, code=FindingCode.TOOLS_REFUSED) for finding in failure.findings
        ]
        return


def _run_read_rate_probe(session: ProbeSession, observation: Observation) -> None:
    if not (observation.tools_in_prompt and observation.reply):
        return
    read_rate = probe_read_rate(session, observation.served_context_length)
    observation.rates = TokenRates(
        read=read_rate.tokens_per_second,
        write=observation.reply.write_rate,
        sample_tokens=read_rate.sample_tokens,
    )


def _cache_answer_result(session: ProbeSession, observation: Observation, key: str) -> None:
    if not (observation.reply and observation.reply.split.answer):
        return
    split = observation.reply.split
    entry = AnswerProbeEntry(
        has_thinking=bool(split.thinking),
        thinking_source=split.source,
        thinking_disabled=observation.thinking_disabled,
    )
    session.registry.probe_cache.put_answer_entry(key, entry)


def _cache_tool_result(session: ProbeSession, observation: Observation, key: str) -> None:
    if not (observation.tools_in_prompt and observation.rates):
        return
    entry = ToolProbeEntry(
        rates=observation.rates,
        thinking_disabled=observation.thinking_disabled,
        load_seconds=observation.load_seconds,
        gpu_share=observation.gpu_share,
    )
    cache = session.registry.probe_cache
    cache.put_tool_entry(key, entry)
    # The latest rates apply to every request to this model.
    cache.put_rates(build_rates_key(session), observation.rates)
