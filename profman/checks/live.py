"""Evaluate a route against the observation of its server."""

from collections.abc import Iterator
from dataclasses import replace

from profman.checks import effort
from profman.checks.compression import check_threshold
from profman.checks.context_length import check_context_length
from profman.checks.keep_alive import check_keep_alive
from profman.checks.request_fields import check_request_fields
from profman.checks.routes import REVALIDATE_REPAIR, check_max_tokens
from profman.checks.tool_names import check_tool_names
from profman.facts import PROJECTOR, Model, Observation, Reply
from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_external_fix, build_fix, build_repair_fix, chain_fixes
from profman.hermes.prompt import DEFAULT_PROMPT_TOKENS
from profman.hermes.route import MAIN, Route
from profman.profile import Profile

SAFE_MAX_TOKENS = 4096
_SLOW_LOAD_RATIO = 0.5
"""The fraction of the timeout above which a load time is reported."""


def evaluate_route(
    profile: Profile, route: Route, observation: Observation, *, full_check: bool
) -> list[Finding]:
    """Return the findings for `route`, given the `observation` of its server.

    Unless `full_check` is set, check only that the server responds, has the model and accepts
    the API key.
    """
    findings = [_add_fix(profile, route, observation, failure) for failure in observation.failures]
    findings += [build_note(FindingCode.NOT_CHECKED, text) for text in observation.skipped_checks]
    if model := observation.model:
        findings += model.notes
        if model.unlisted_error and not observation.reply and not observation.failures:
            message = (
                f"{model.unlisted_error.message} {route.model} was not probed, "
                "and the server may still accept that name."
            )
            findings.append(
                build_warning(FindingCode.MODEL_MISSING, message, model.unlisted_error.fix)
            )
    if model and model.non_chat_kind:
        findings.append(_report_non_chat_model(route, model.non_chat_kind))
    elif model and full_check:
        findings += check_context_length(profile, route, model, observation)
        reported_codes = {finding.code for finding in findings}
        setting_findings = _check_settings(profile, route, model, observation)
        findings += [finding for finding in setting_findings if finding.code not in reported_codes]
        if FindingCode.TOOLS_REFUSED not in reported_codes:
            findings += _check_tool_support(route, model, observation)
        findings += check_tool_names(profile, route, model)
        if observation.reply:
            findings += check_reply(route, model, observation.reply)
        findings += _check_performance(route, model, observation)
        findings += _check_model_changes(profile, route, model, observation)
    return [finding.with_location(route.profile, route.slot) for finding in findings]


def summarize_observation(route: Route, observation: Observation) -> str:
    """Return a one-line summary of the probes that passed, or "" if any failed."""
    if not observation.model or observation.failures:
        return ""
    parts = []
    if observation.served_context_length:
        parts.append(f"serves {observation.served_context_length:,} tokens")
    if observation.accepted_prompt_tokens:
        parts.append(f"accepts a prompt of {observation.accepted_prompt_tokens:,} tokens")
    if observation.tools_in_prompt:
        parts.append("receives tools")
    if observation.reply and observation.reply.has_output:
        parts.append(
            "answers when prompted to think briefly" if observation.thinking_disabled else "answers"
        )
    summary = ", ".join(parts) or "found on the server"
    if observation.is_cached:
        summary += " (partly from a check in the last hour)"
    return f"{route.model}: {summary}"


def _report_non_chat_model(route: Route, kind: str) -> Finding:
    message = f"{route.model} cannot chat (type: {kind})."
    return build_error(FindingCode.MODEL_EMBEDDING, message, route.build_fix(model="MODEL"))


def _add_fix(profile: Profile, route: Route, observation: Observation, failure: Finding) -> Finding:
    base = profile.state.derived_from.get(route.model)
    if failure.code == FindingCode.MODEL_MISSING and base:
        message = f"The server lacks {route.model}, which is derived from {base}."
        fix = build_repair_fix(route.profile)
        if not observation.base:
            fix = chain_fixes([build_external_fix("ollama", "pull", base), fix])
        return replace(failure, message=message, fix=fix, repair=REVALIDATE_REPAIR)
    if failure.code == FindingCode.URL_INVALID and failure.repair:
        if route.slot == MAIN and route.check_url == route.url_reference.rstrip("/"):
            return replace(failure, fix=build_repair_fix(route.profile))
        return replace(failure, repair=None)
    if failure.code == FindingCode.TOOLS_REFUSED and observation.model:
        failure = replace(failure, fix=observation.model.traits.tools_fix)
        return failure.downgrade_to_warning() if route.standalone else failure
    if failure.code == FindingCode.EFFORT_REJECTED:
        return effort.add_rejection_fix(route, observation.model, failure)
    if failure.code == FindingCode.OUT_OF_MEMORY and observation.model:
        return replace(failure, fix=observation.model.traits.memory_fix)
    # A llama.cpp router lists such a file as a model, and gives no reason when the load fails.
    if failure.code == FindingCode.SERVER_ERROR and "mmproj" in route.model.lower():
        return _report_non_chat_model(route, PROJECTOR)
    if failure.code == FindingCode.BUDGET_TOO_LARGE:
        return _add_max_tokens_fix(route, observation, failure)
    return failure


def _add_max_tokens_fix(route: Route, observation: Observation, finding: Finding) -> Finding:
    max_tokens = (
        min(
            observation.served_context_length or 2 * SAFE_MAX_TOKENS,
            route.rules.default_context_length,
        )
        // 2
    )
    if route.slot == MAIN and not route.is_explicit("max_tokens"):
        # Hermes 0.19 still raises this key's value on a retry, unlike a fixed limit.
        repair = Repair(values_to_set={("model", "max_tokens"): max_tokens})
        return replace(finding, fix=build_repair_fix(route.profile), repair=repair)
    repair = Repair(options_to_set={"max_tokens": max_tokens})
    return replace(finding, fix=route.build_fix(max_tokens=max_tokens), repair=repair)


def _check_settings(
    profile: Profile, route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    yield from _check_max_tokens(route, model, observation)
    served_length = observation.served_context_length or 0
    if not route.context and served_length >= route.min_context_length:
        yield from check_threshold(profile, route, served_length)
    yield from check_request_fields(route, model)
    yield from check_keep_alive(route, model, observation)
    yield from effort.check_effort(profile, route, model, observation)


def _check_max_tokens(route: Route, model: Model, observation: Observation) -> Iterator[Finding]:
    prompt_tokens = 0 if route.standalone or not route.runs_agent else DEFAULT_PROMPT_TOKENS
    context_length = observation.served_context_length or 0
    max_tokens = route.max_tokens or 0
    if context_length < route.min_context_length:
        return
    overflows = 0 < context_length <= max_tokens + prompt_tokens
    is_clamped = observation.accepts_context_length_as_max_tokens and max_tokens <= context_length
    if overflows and model.traits.rejects_large_max_tokens and not is_clamped:
        name = (
            "A max_tokens"
            if route.is_explicit("max_tokens")
            else "Hermes 0.19's default max_tokens"
        )
        message = f"{name} of {max_tokens:,} tokens and the prompt exceed the context length of {context_length:,}."
        yield _add_max_tokens_fix(
            route, observation, build_error(FindingCode.BUDGET_TOO_LARGE, message)
        )
    elif not route.context:  # a configured context length is checked statically
        yield from check_max_tokens(route, context_length)


def _check_tool_support(route: Route, model: Model, observation: Observation) -> Iterator[Finding]:
    if not route.runs_agent:
        return
    create_finding = build_warning if route.standalone else build_error
    if observation.tools_in_prompt is False:
        message = f"{route.model} accepts tools, but its prompt omits their definitions."
        yield create_finding(FindingCode.TOOLS_DROPPED, message, model.traits.tools_fix)
    elif model.supports_tools is False and (
        model.traits.needs_tool_parser or not observation.tools_in_prompt
    ):
        message = f"{model.traits.name} reports that {route.model} cannot call tools."
        yield create_finding(FindingCode.TOOLS_REFUSED, message, model.traits.tools_fix)
    elif observation.tools_in_prompt is None and observation.reply and observation.reply.has_output:
        create_finding = build_note if route.standalone else build_warning
        yield create_finding(
            FindingCode.NOT_CHECKED,
            "The server reports no token counts, so tool delivery is not verified.",
        )


def check_reply(route: Route, model: Model, reply: Reply) -> Iterator[Finding]:
    """Yield findings for think tags in `reply`, and for a reply with no answer or tool call."""
    if reply.split.source == "tags":
        yield build_warning(
            FindingCode.THINK_TAGS,
            f"{route.model} leaves think tags in its answer.",
            model.traits.thinking_tags_fix,
        )
    if reply.has_output:
        return
    if not reply.finish_reason:
        yield build_warning(
            FindingCode.NOT_CHECKED,
            f"{route.model} was still thinking after {reply.seconds:.0f} seconds, so its answer was not checked.",
            "Increase the timeout with --wait.",
        )
    elif reply.finish_reason == "length":
        max_tokens = route.max_tokens or reply.completion_tokens
        yield build_error(
            FindingCode.BUDGET_SPENT,
            f"{route.model} exhausted max_tokens ({max_tokens:,}) while thinking about a trivial question.",
            route.build_fix(max_tokens=max(SAFE_MAX_TOKENS, 2 * max_tokens)),
        )
    else:
        problem = "stopped inside its thinking" if reply.split.thinking else "sent an empty reply"
        message = f"{route.model} {problem}, and raising max_tokens cannot help."
        yield build_error(
            FindingCode.NO_ANSWER,
            message,
            "Check the model's template and parser, or choose another model.",
        )


def _check_performance(route: Route, model: Model, observation: Observation) -> Iterator[Finding]:
    if observation.load_seconds > _SLOW_LOAD_RATIO * route.timeout:
        yield build_warning(
            FindingCode.LOAD_SLOW,
            f"{route.model} took {observation.load_seconds:.0f} seconds to send its first token, "
            f"and each attempt times out after {route.timeout:g} seconds.",
            route.build_timeout_fix(round(3 * observation.load_seconds)),
        )
    if observation.gpu_share and observation.gpu_share < 1:
        yield build_warning(
            FindingCode.GPU_SPILL,
            f"With this context length, only {observation.gpu_share:.0%} of {route.model} fits in GPU memory, "
            "so it will be slow.",
            model.traits.memory_fix,
        )


def _check_model_changes(
    profile: Profile, route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    if observation.base and not model.is_derived_from(observation.base):
        message = f"{observation.base.name} has changed since {route.model} was derived from it."
        yield build_warning(
            FindingCode.DERIVED_STALE, message, build_repair_fix(route.profile), REVALIDATE_REPAIR
        )
    state = profile.state
    name = state.derived_from.get(route.model, route.model)
    has_changed = state.tuned_model != name or state.tuned_digest != model.digest
    if state.tuned_model and route.slot == MAIN and has_changed:
        message = f"The main model ({route.model}) has changed since the profile was tuned."
        yield build_note(
            FindingCode.TUNING_STALE,
            message,
            build_fix(Operation.TUNE, profile=route.profile, apply=True),
        )
