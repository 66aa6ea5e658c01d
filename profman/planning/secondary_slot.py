"""The planning steps specific to the secondary slots: fallbacks and auxiliary tasks."""

from profman.checks.secondary_slots import find_unused_reason
from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats.text import format_suggestion
from profman.hermes import auxiliary_tasks, fields, resolve
from profman.hermes.route import MAIN, Route, Slot
from profman.planning import entries, fallback_entries, routing, target
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft, EffortStep
from profman.planning.target import RouteTarget
from profman.request import Request
from profman.setting_specs import BODY_FIELDS, SETTING_SPECS

FALLBACK_FIELD_SETTINGS = (*BODY_FIELDS, "sampling", "max_tokens")
"""The settings that a fallback stores as request fields, which only Hermes 1.0 sends it."""
SETTINGS_BY_ROLE = {
    "fallback": ("context", "timeout", "effort", *FALLBACK_FIELD_SETTINGS),
    "alternative": ("context", "timeout"),
    "auxiliary": ("context", "timeout", *BODY_FIELDS),
}


def list_task_slots(draft: Draft, tasks: list[str]) -> list[Slot]:
    """Return the slots of `tasks`, or of all text tasks if it is empty.

    Raises `usage` for an unknown task.
    """
    known_tasks = auxiliary_tasks.list_task_names(draft.rules)
    for task in tasks:
        if task not in (*known_tasks, *auxiliary_tasks.REMOVED_TASKS):
            message = f"Hermes has no auxiliary task {task}.{format_suggestion(task, known_tasks)}"
            raise create_error(
                FindingCode.USAGE, message, f"The tasks are {', '.join(known_tasks)}."
            )
    return [
        auxiliary_tasks.create_task_slot(task)
        for task in tasks or auxiliary_tasks.list_text_tasks(draft.rules)
    ]


def route_secondary_slot(
    draft: Draft, slot: Slot, request: Request, model_route: Route | None
) -> DesiredSettings:
    """Route the secondary `slot` as `request` specifies, and return the settings to plan."""
    _validate_request(draft, slot, request)
    old_route = resolve.resolve_slot_route(draft.settings, slot)
    if request.has_route_options:
        _replace_route(draft, slot, target.select_target(draft, slot, request, model_route))
    routing.set_check_url(draft, slot, request.check_url)
    is_rerouted = (
        not old_route or old_route.endpoint_identity != draft.get_route(slot).endpoint_identity
    )
    is_tuned = bool(request.settings.keys() - {"timeout", "effort"})
    return DesiredSettings(
        request.settings,
        {},
        {},
        adjusts_context_length=request.revalidate or is_rerouted or is_tuned,
    )


def _replace_route(draft: Draft, slot: Slot, new_target: RouteTarget) -> None:
    old_route = resolve.resolve_slot_route(draft.settings, slot)
    main = draft.get_route(MAIN)
    if not (old_route and routing.matches_target(draft, old_route, new_target)):
        owner = resolve.resolve_slot_route(draft.settings, slot.owner)
        known_routes = [route for route in (old_route, main, owner) if route]
        routing.set_section_route(draft, slot, new_target, known_routes)
        if old_route:
            fallback_entries.move_entry(draft, old_route)
    elif draft.get_base_model(old_route.model) != draft.get_base_model(new_target.model):
        routing.set_model(draft, slot, new_target.model)
    if old_route and old_route.endpoint_identity != draft.get_route(slot).endpoint_identity:
        draft.remove_keys((*slot.section, "context_length"))


def finish_secondary_slot(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None
) -> None:
    """Write the timeout, a task's request fields and a fallback's effort. Reject an unused fallback."""
    is_fallback = slot.role == "fallback"
    if is_fallback:
        fallback_entries.name_second_server(draft, slot)
    else:
        for name, value in desired.explicit.items():
            if name in BODY_FIELDS:
                draft.set_value((*slot.section, "extra_body", name), value)
    route = draft.get_route(slot)
    if timeout := desired.explicit.get("timeout"):
        for path, current_timeout in route.timeouts_by_path.items():
            if current_timeout < timeout or slot.role == "auxiliary":
                draft.set_value(path, timeout)
    if not is_fallback:
        return
    plan_fallback_effort(draft, route, model, desired.explicit.get("effort"))
    draft.effort_steps.append(EffortStep(slot, desired, model))
    if reason := find_unused_reason(draft.settings, route):
        message = f"Hermes would never use this fallback: {reason}."
        draft.add_error(slot, FindingCode.SLOT_UNUSED, message, "Choose another model or server.")


def plan_fallback_effort(
    draft: Draft, route: Route, model: Model | None, explicit_effort: str | None = None
) -> None:
    """Write `explicit_effort` for the fallback `route`, or adjust its inherited effort to `model`.

    Hermes sends a fallback the main model's effort, which a non-reasoning model rejects.
    """
    effort = explicit_effort or route.effort
    if effort and not explicit_effort and model and model.efforts:
        effort = model.find_supported_effort(effort) or "none"
    if effort == route.effort:
        return
    if route.model != draft.get_route(MAIN).model:
        default_path = ("agent", "reasoning_overrides", route.model)
        draft.set_value(
            fields.find_effort_override_path(draft.settings, route.model) or default_path, effort
        )
    elif explicit_effort:
        message = (
            f"Hermes stores one effort for each model, and {route.model} is also the main model."
        )
        draft.add_error(route.slot, FindingCode.INTENT_NOT_CARRIED, message, "Omit --effort.")


def write_context(draft: Draft, slot: Slot, context: int) -> None:
    """Write `context` if `slot` is compression. For other slots, Hermes queries the server."""
    if slot == auxiliary_tasks.create_task_slot("compression"):
        draft.set_value((*slot.section, "context_length"), context)


def clear_tasks(draft: Draft, tasks: list[str]) -> None:
    """Reset `tasks`, or all if it is empty, to the main model. Keep enabled flags and timeouts."""
    for slot in list_task_slots(draft, tasks or auxiliary_tasks.list_task_names(draft.rules)):
        is_set = draft.settings.get_value(*slot.section, "provider").text not in ("", "auto")
        if is_set or resolve.resolve_slot_route(draft.settings, slot):
            keys = (*routing.SECTION_KEYS, "context_length")
            draft.remove_keys(*((*slot.section, key) for key in keys))
            draft.remove_keys(*((*slot.section, "extra_body", name) for name in BODY_FIELDS))
    if draft.state.local_only:
        pin_tasks(draft)
    entries.remove_unused_data(draft)


def pin_tasks(draft: Draft) -> None:
    """Pin each auxiliary task without a provider, so that it cannot fall back to a hosted one."""
    for task in auxiliary_tasks.list_unpinned_tasks(draft.settings):
        draft.set_value(("auxiliary", task, "provider"), auxiliary_tasks.MAIN_PROVIDER)


def _validate_request(draft: Draft, slot: Slot, request: Request) -> None:
    """Raise `usage` if `slot` cannot take `request`: no Hermes, no model, or an unsupported flag."""
    subject = "A fallback" if slot.role == "fallback" else "An auxiliary task"
    if draft.settings.standalone:
        fix: str = build_fix(Operation.ROUTE_SET, profile=draft.name, runtime="hermes")
        if draft.is_new:
            fix = 'Add --runtime hermes, or in a fleet runtime = "hermes".'
        raise create_error(
            FindingCode.USAGE, f"{subject} requires Hermes, which does not run this profile.", fix
        )
    if not request.model and not resolve.resolve_slot_route(draft.settings, slot):
        fix = Fix(t"Add --model MODEL; `{build_fix(Operation.MODELS)}` lists the models.")
        raise create_error(FindingCode.USAGE, f"{subject} requires a model.", fix)
    unsupported_flags = [
        SETTING_SPECS[name].flag
        for name in request.settings
        if name not in SETTINGS_BY_ROLE[slot.role]
    ]
    if unsupported_flags or request.runtime:
        message = f"{subject} does not support {', '.join(unsupported_flags) or '--runtime'}."
        raise create_error(FindingCode.USAGE, message, "Omit that flag.")
