"""Compare the context length that a server provides with the one that a route requires."""

from collections.abc import Iterator

from profman.checks.routes import REVALIDATE_REPAIR
from profman.facts import Model, Observation
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import keypath
from profman.hermes.route import Route
from profman.profile import Profile

_MIN_VERIFIED_RATIO = 0.85
"""The fraction of the required context length that a probe must fill to verify it."""


def check_context_length(
    profile: Profile, route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    """Yield a finding if the served context length is too small for `route`, or is unknown."""
    required_length = route.required_context_length
    served_length = observation.served_context_length
    is_insufficient = (served_length or 0) < required_length
    if model.max_context_length and model.max_context_length < required_length and is_insufficient:
        yield _report_small_model(route, model.max_context_length)
        return
    load_mode = profile.settings.get_model_field("lmstudio_load_mode").text.lower()
    is_loaded_by_hermes = (
        route.provider == "lmstudio" and route.min_context_length and load_mode != "jit"
    )
    if is_loaded_by_hermes and is_insufficient:
        yield _report_lmstudio_reload(route, served_length)
    elif served_length is None:
        if required_length and not _has_failed_probe(observation):
            yield from _check_unreported_length(route, model, observation)
    elif is_insufficient:
        yield _report_small_served_length(route, model, served_length)
    elif _uses_model_maximum(route, model) and served_length < (model.max_context_length or 0):
        message = (
            f"Hermes will assume a context length of {model.max_context_length:,} tokens, "
            f"but {served_length:,} are served."
        )
        fix = build_repair_fix(route.profile)
        yield build_warning(FindingCode.WINDOW_TOO_SMALL, message, fix, REVALIDATE_REPAIR)


def _has_failed_probe(observation: Observation) -> bool:
    if observation.failures or observation.tools_in_prompt is False:
        return True
    return bool(observation.reply and not observation.reply.has_output)


def _uses_model_maximum(route: Route, model: Model) -> bool:
    """Return whether Hermes assumes the maximum context length of `model`, as none is set."""
    return (
        bool(route.min_context_length) and not route.context and not model.declared_context_length
    )


def _report_small_model(route: Route, max_length: int) -> Finding:
    if route.min_context_length and max_length < route.min_context_length:
        return build_error(
            FindingCode.MODEL_TOO_SMALL,
            f"{route.model} has a context length of {max_length:,} at most, "
            f"and Hermes requires {route.min_context_length:,}.",
            "Choose a larger model, or use --runtime standalone to run it without Hermes.",
        )
    message = (
        f"{route.model} has a context length of {max_length:,} tokens at most, "
        f"not {route.required_context_length:,}."
    )
    repair = None if route.standalone else REVALIDATE_REPAIR
    return build_error(
        FindingCode.MODEL_TOO_SMALL, message, route.build_fix(context=max_length), repair
    )


def _report_lmstudio_reload(route: Route, served_length: int | None) -> Finding:
    state = f"is loaded at {served_length:,} tokens" if served_length else "is not loaded"
    message = (
        f"{route.model} {state}, and Hermes will force a load at {route.required_context_length:,}, "
        "which may not fit in memory."
    )
    command = build_fix(
        Operation.CONFIG_SET, "model.lmstudio_load_mode", "jit", profile=route.profile
    )
    return build_warning(
        FindingCode.LMSTUDIO_RELOAD, message, Fix(t"To load the model manually: {command}")
    )


def _report_small_served_length(route: Route, model: Model, served_length: int) -> Finding:
    effect = "silently truncates" if model.traits.truncates_prompts else "rejects"
    if served_length < route.min_context_length:
        requirement = f"Hermes requires {route.min_context_length:,}"
    else:
        requirement = f"The profile specifies {route.required_context_length:,}"
    message = (
        f"{model.traits.name} serves {route.model} a context length of {served_length:,} tokens "
        f"and {effect} longer prompts. {requirement}."
    )
    fix = _build_served_length_fix(route, model, served_length)
    repair = REVALIDATE_REPAIR if model.can_extend_context_length else None
    return build_error(FindingCode.WINDOW_TOO_SMALL, message, fix, repair)


def _build_served_length_fix(route: Route, model: Model, served_length: int) -> str:
    if route.is_discovered and served_length >= route.min_context_length:
        key = keypath.format_key_path(route.get_source("context").path)
        return build_fix(Operation.CONFIG_UNSET, key, profile=route.profile)
    if route.llamacpp_status == "managed":
        return "Choose a model that fits this machine, in `hermes model` under Local models."
    if model.can_extend_context_length:
        return build_repair_fix(route.profile)
    return _format_server_fix(route, model, route.context or 0)


def _format_server_fix(route: Route, model: Model, context_length: int) -> str:
    """Return the instructions for making the server provide at least `context_length` tokens."""
    if route.min_context_length:
        context_length = max(context_length, route.rules.default_context_length)
    return model.traits.context_length_fix.format(window=context_length)


def _check_unreported_length(
    route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    required_length = route.required_context_length
    unverified_message = (
        f"The server does not report its context length, so {required_length:,} is not verified."
    )
    if observation.truncated_prompt_tokens:
        message = (
            f"A prompt of {observation.truncated_prompt_tokens:,} tokens to {route.model} was truncated. "
            f"The required context length is {required_length:,}."
        )
        fix = _format_server_fix(route, model, required_length)
        yield build_error(FindingCode.WINDOW_TOO_SMALL, message, fix)
    elif route.is_hosted or model.is_remote or model.is_unloaded:
        if not observation.skipped_checks:
            yield build_note(FindingCode.NOT_CHECKED, unverified_message)
    elif route.min_context_length and not route.context:
        message = (
            "Neither the server nor the profile specifies a context length, "
            "so Hermes will assume 256,000 tokens."
        )
        yield build_warning(FindingCode.WINDOW_UNKNOWN, message, route.build_fix(context="TOKENS"))
    elif model.traits.has_unlimited_context:
        message = (
            f"{model.traits.name} sets no context length, "
            f"and does not report the maximum for {route.model}."
        )
        yield build_note(FindingCode.NOT_CHECKED, message)
    elif observation.accepted_prompt_tokens < required_length * _MIN_VERIFIED_RATIO:
        message = unverified_message
        if observation.accepted_prompt_tokens:
            message += (
                f" A prompt of {observation.accepted_prompt_tokens:,} tokens was not truncated."
            )
        create_finding = build_note if route.standalone else build_warning
        fix = f"Verify that the server's context length is at least {required_length:,} tokens."
        yield create_finding(FindingCode.WINDOW_UNKNOWN, message, fix)
