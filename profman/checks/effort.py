"""Validate a route's effort against the levels of its model and the server's reply."""

from collections.abc import Iterator
from dataclasses import replace

from profman.checks.routes import REVALIDATE_REPAIR
from profman.facts import ENABLE_THINKING_PATH, TEMPLATE_ARGUMENTS, Model, Observation
from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath
from profman.hermes import fields
from profman.hermes.effort import DEFAULT_EFFORT
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route
from profman.profile import Profile

_AGENT_EFFORT = ("agent", "reasoning_effort")
_REPAIRABLE_ROLES = ("main", "delegate", "fallback")


def add_rejection_fix(route: Route, model: Model | None, failure: Finding) -> Finding:
    """Return `failure` with a repair if the model has a usable level, or else with a command."""
    template_effort = model.get_template_effort(route) if model else None
    effort = template_effort or route.effort
    level = model.find_supported_effort(effort) if model and model.efforts and effort else effort
    if level == effort:
        path = route.get_source("reasoning_effort").path or _AGENT_EFFORT
        if model and template_effort:
            path = (*route.get_source(TEMPLATE_ARGUMENTS).path, model.effort_variable)
        return replace(
            failure,
            fix=build_fix(
                Operation.CONFIG_UNSET, keypath.format_key_path(path), profile=route.profile
            ),
        )
    if route.slot.role not in _REPAIRABLE_ROLES:
        return replace(failure, fix=route.build_fix())
    repair = Repair(options_to_set={"effort": level}) if level else REVALIDATE_REPAIR
    return replace(failure, fix=build_repair_fix(route.profile), repair=repair)


def check_effort(
    profile: Profile, route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    """Yield findings for a rejected default effort, and for an effort that has no effect."""
    if observation.default_effort_error:
        message = f"Hermes sends reasoning_effort where none is set, and {observation.default_effort_error}"
        repair = _build_default_effort_repair(profile, route, model)
        yield build_error(
            FindingCode.DEFAULT_EFFORT_REJECTED, message, build_repair_fix(route.profile), repair
        )
    is_inherited = route.slot != MAIN and route.get_source("reasoning_effort").path == _AGENT_EFFORT
    if is_inherited or observation.failures:
        return
    if route.effort in (None, "none"):
        yield from _check_thinking_disabled(route, model, observation)
    elif route.effort and model.efforts is not None:
        yield from _check_level(route, model, route.effort)


def _build_default_effort_repair(profile: Profile, route: Route, model: Model) -> Repair:
    """Return a repair that sets the nearest level, or else stops Hermes from sending an effort.

    The level is set only if no other slot would inherit it.
    """
    level = model.find_supported_effort(model.raise_to_default_effort(DEFAULT_EFFORT))
    if level not in (None, DEFAULT_EFFORT):
        if route.slot == DELEGATE:
            return Repair(values_to_set={("delegation", "reasoning_effort"): level})
        is_inherited = any(other.runs_agent for other in profile.routes.values() if other != route)
        if route.slot == MAIN and not is_inherited:
            return Repair(values_to_set={_AGENT_EFFORT: level})
    return Repair(values_to_set={fields.get_supports_reasoning_path(route.model): False})


def _check_thinking_disabled(
    route: Route, model: Model, observation: Observation
) -> Iterator[Finding]:
    if not (observation.reply and observation.reply.split.thinking):
        return
    is_switched_off = keypath.get_value(route.body, ENABLE_THINKING_PATH) is False
    if route.effort is None:
        if is_switched_off:
            yield build_note(
                FindingCode.EFFORT_IGNORED,
                f"{route.model} emits reasoning although enable_thinking is false.",
            )
        return
    level = model.find_supported_effort("none")
    if level not in (None, "none"):
        message = f"{route.model} cannot disable thinking. Its lowest effort is {level}."
        yield build_warning(FindingCode.EFFORT_IGNORED, message, route.build_fix(effort=level))
        return
    fix = _build_unset_fix(route)
    if (
        model.traits.disables_thinking_by_template
        and not is_switched_off
        and route.slot in MANAGED_ENTRIES
    ):
        fix = route.build_fix(effort="none")
    message = f"{model.traits.name} ignores the effort none for {route.model}."
    yield build_warning(FindingCode.EFFORT_IGNORED, message, fix)


def _check_level(route: Route, model: Model, effort: str) -> Iterator[Finding]:
    message = f"{model.traits.name} ignores the effort {effort} for {route.model}."
    level = model.find_supported_effort(effort)
    is_unsent = bool(model.effort_variable) and model.get_template_effort(route) != effort
    can_send = route.slot in MANAGED_ENTRIES and route.supports_extra_body
    if level is None or (is_unsent and not can_send):
        yield build_warning(FindingCode.EFFORT_IGNORED, message, _build_unset_fix(route))
    elif level != effort:
        message += f" The nearest supported level is {level}."
        yield build_warning(FindingCode.EFFORT_IGNORED, message, route.build_fix(effort=level))
    elif is_unsent:
        message += f" The chat template reads {TEMPLATE_ARGUMENTS}.{model.effort_variable}."
        if model.get_template_effort(route):  # The user must choose between the two values.
            yield build_warning(FindingCode.EFFORT_IGNORED, message, route.build_fix(effort=effort))
        else:
            yield build_warning(
                FindingCode.EFFORT_IGNORED,
                message,
                build_repair_fix(route.profile),
                REVALIDATE_REPAIR,
            )


def _build_unset_fix(route: Route) -> str:
    return build_fix(
        Operation.CONFIG_UNSET,
        keypath.format_key_path(route.get_source("reasoning_effort").path),
        profile=route.profile,
    )
