"""Check the prompt size at which Hermes compresses against the prompt and the context length."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, Level, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath
from profman.hermes import compression, prompt
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.hermes.settings import SourcedValue
from profman.profile import Profile

_MIN_REPLY_TOKENS = 4096
"""The tokens that a reply needs, with its thinking, if the profile sets no `max_tokens`."""
_LEGACY_RESERVED_TOKENS = 8192
_MIN_SUGGESTED_THRESHOLD = compression.MIN_DELEGATE_TOKEN_LIMIT
_TOKEN_LIMITS = (compression.TOKEN_LIMIT, compression.DELEGATE_TOKEN_LIMIT)


def check_compression(profile: Profile) -> Iterator[Finding]:
    for route in profile.routes.values():
        yield from check_threshold(profile, route)


def check_threshold(
    profile: Profile, route: Route, served_length: int | None = None
) -> Iterator[Finding]:
    """Yield findings for a threshold that is ineffective, too low or too high for `route`.

    `served_length` is the server's context length, which is used if the profile configures none.
    """
    is_context_too_small = route.context and route.context < route.min_context_length
    if route.is_inactive or is_context_too_small:
        return
    threshold = compression.compute_threshold(profile.settings, route, served_length)
    findings = list(_check_configured_value(profile, route, threshold))
    if threshold:
        findings += _check_fixed_prompt(profile, route, threshold)
        context_length = compression.get_context_length(profile.settings, route, served_length)
        max_threshold = _compute_max_threshold(profile, route, served_length)
        fix = _build_lowering_fix(route, max_threshold, context_length - threshold.value)
        findings += _check_gateway_threshold(route, threshold, served_length, fix)
        findings += _check_reply_tokens(route, threshold, context_length, fix)
    for finding in findings:
        yield finding.with_location(profile.name, route.slot)


def _check_configured_value(
    profile: Profile, route: Route, threshold: SourcedValue
) -> Iterator[Finding]:
    configured = compression.get_configured_threshold(profile.settings, route)
    if not configured or configured.value == threshold.value:
        return
    if route.slot == DELEGATE and configured.value < compression.MIN_DELEGATE_TOKEN_LIMIT:
        minimum = compression.MIN_DELEGATE_TOKEN_LIMIT
        message = f"Hermes ignores {configured.source} below {minimum:,} tokens."
        fix = route.build_fix(compress_at=minimum)
        yield build_warning(FindingCode.COMPRESSION_INEFFECTIVE, message, fix)
    elif threshold or threshold.source.path:
        yield report_ineffective_threshold(route, configured.value, threshold)


def report_ineffective_threshold(route: Route, requested: int, threshold: SourcedValue) -> Finding:
    """Return the warning that Hermes compresses at `threshold`, and not at `requested` tokens."""
    reason, fix = _explain_threshold(route, requested, threshold)
    if threshold:
        message = f"Hermes compresses at {threshold.value:,} tokens, not {requested:,}: {reason}."
    else:
        message = f"The compress_at of {requested:,} tokens has no effect: {reason}."
    finding = build_warning(FindingCode.COMPRESSION_INEFFECTIVE, message, fix)
    return finding.with_location(route.profile, route.slot)


def _explain_threshold(route: Route, requested: int, threshold: SourcedValue) -> tuple[str, str]:
    """Return the reason why `threshold` differs from `requested`, and the fix."""
    path = threshold.source.path
    if path and path != compression.RATIO:
        key = keypath.format_key_path(path)
        unset_command = build_fix(Operation.CONFIG_UNSET, key, profile=route.profile)
        if not threshold:
            return f"{key} turns off Hermes's own compression", unset_command
        if path[0] == "auxiliary":
            fix = build_fix(
                Operation.AUX_SET, "compression", profile=route.profile, context="TOKENS"
            )
            return f"the model that writes the summary is limited to {key}", fix
        return f"{key} is lower", unset_command
    if route.rules.is_legacy and route.slot != MAIN:
        return "Hermes 0.19 has no separate threshold for a delegate", "Upgrade Hermes."
    if not threshold:
        reason = "Hermes 0.19 takes only a fraction of the context length, which is unknown"
        return reason, route.build_fix(context="TOKENS", compress_at=requested)
    if route.rules.is_legacy:
        reason = "Hermes 0.19 takes only a fraction of the context length, within fixed bounds"
        return reason, "Change --context or --max-tokens, or upgrade Hermes."
    if requested <= compression.compute_gateway_threshold(route):
        reason = "compression.threshold is too low for that value"
        return reason, route.build_fix(compress_at=requested)
    reason = "that is the limit for this context length"
    gateway_threshold = compression.compute_gateway_threshold(route) or threshold.value
    return reason, route.build_fix(compress_at=min(threshold.value, gateway_threshold))


def _check_gateway_threshold(
    route: Route, threshold: SourcedValue, served_length: int | None, fix: str
) -> Iterator[Finding]:
    """Yield a finding if the gateway compresses before `threshold`: a note if a ratio sets that."""
    gateway_threshold = compression.compute_gateway_threshold(route, served_length)
    if not 0 < gateway_threshold < threshold.value:
        return
    message = (
        f"Between turns, Hermes already compresses at {gateway_threshold:,} tokens, "
        f"so the threshold of {threshold.value:,} applies only within a turn."
    )
    level: Level = "warning" if threshold.source.path == compression.TOKEN_LIMIT else "note"
    yield Finding(FindingCode.COMPRESSION_INEFFECTIVE, level, message, fix)


def _check_fixed_prompt(
    profile: Profile, route: Route, threshold: SourcedValue
) -> Iterator[Finding]:
    """Yield a warning if the system prompt and the tools alone reach the slot's own token limit."""
    if route.slot not in (MAIN, DELEGATE) or threshold.source.path not in _TOKEN_LIMITS:
        return
    assets = PromptAssets(awaits_bundled_skills=True)
    parts = prompt.estimate_prompt_parts(profile.settings, route, profile.lossy_persona, assets)
    prompt_tokens = sum(parts.values())
    if threshold.value > prompt_tokens:
        return
    message = (
        f"Hermes compresses at {threshold.value:,} tokens, but the system prompt and the tools "
        f"have about {prompt_tokens:,}, so no compression can get below that threshold."
    )
    suggested = max(2 * round(prompt_tokens, -3), _MIN_SUGGESTED_THRESHOLD)
    owner = profile.routes[MAIN] if threshold.source.path == compression.TOKEN_LIMIT else route
    fix = owner.build_fix(compress_at=suggested)
    yield build_warning(FindingCode.COMPRESSION_TOO_EARLY, message, fix).with_subject(
        threshold.value
    )


def _check_reply_tokens(
    route: Route, threshold: SourcedValue, context_length: int, fix: str
) -> Iterator[Finding]:
    """Yield a finding if a prompt just below `threshold` leaves too few tokens for the reply.

    It is only a note if the profile sets neither the threshold nor `max_tokens`.
    """
    max_tokens = _get_reply_limit(route, context_length)
    reply_tokens = max_tokens or _MIN_REPLY_TOKENS
    remaining_tokens = context_length - threshold.value
    if not context_length or remaining_tokens >= reply_tokens:
        return
    message = (
        f"Hermes compresses at {threshold.value:,} of {context_length:,} tokens, so a long "
        f"conversation leaves only {remaining_tokens:,} for thinking and the answer"
    )
    message += f", not the max_tokens of {max_tokens:,}." if max_tokens else "."
    is_chosen = bool(max_tokens or threshold.source.path)
    level: Level = "warning" if is_chosen else "note"
    yield Finding(FindingCode.COMPRESSION_TOO_LATE, level, message, fix, quiet=not is_chosen)


def _get_reply_limit(route: Route, context_length: int) -> int | None:
    """Return the configured `max_tokens`, unless it is so large that no threshold leaves that many."""
    max_tokens = route.explicit_max_tokens
    return max_tokens if max_tokens and max_tokens < context_length else None


def _compute_max_threshold(profile: Profile, route: Route, served_length: int | None) -> int:
    """Return the highest threshold that leaves room for a reply and is not above the gateway's."""
    context_length = compression.get_context_length(profile.settings, route, served_length)
    reply_tokens = _get_reply_limit(route, context_length) or _MIN_REPLY_TOKENS
    max_threshold = context_length - reply_tokens
    if route.slot.owner == DELEGATE:
        return max_threshold
    # A fallback's threshold is set on the main slot, so the main slot's gateway limits it too.
    main_length = served_length if route.slot == MAIN else None
    gateway_threshold = compression.compute_gateway_threshold(profile.routes[MAIN], main_length)
    return min(max_threshold, gateway_threshold or max_threshold)


def _build_lowering_fix(route: Route, max_threshold: int, remaining_tokens: int) -> str:
    """Return the fix that lowers the threshold to `max_threshold`, or else lowers `max_tokens`."""
    if route.rules.is_legacy:
        tokens = str(route.explicit_max_tokens or _LEGACY_RESERVED_TOKENS)
        command = build_fix(Operation.CONFIG_SET, "model.max_tokens", tokens, profile=route.profile)
        return Fix(t"Hermes 0.19 compresses earlier if this key reserves the tokens: {command}")
    if max_threshold < _MIN_SUGGESTED_THRESHOLD:
        return route.build_fix(max_tokens=remaining_tokens)
    if route.slot.owner == DELEGATE:
        return build_fix(Operation.DELEGATE_SET, profile=route.profile, compress_at=max_threshold)
    return build_fix(Operation.ROUTE_SET, profile=route.profile, compress_at=max_threshold)
