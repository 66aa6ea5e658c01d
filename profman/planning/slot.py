"""The planner's entry points for any slot: `route_slot`, then `plan_slot`. Neither does I/O."""

from profman.facts import Model, ServerFacts
from profman.hermes.route import DELEGATE, MANAGED_ENTRIES, Route, Slot
from profman.planning import (
    context_length,
    delegate_slot,
    effort,
    entries,
    main_slot,
    managed_keys,
    secondary_slot,
    tuning,
)
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft, EffortStep
from profman.planning.fallback_fields import write_fallback_fields
from profman.planning.toolset_selection import ensure_delegation_tool
from profman.request import Request


def route_slot(
    draft: Draft, slot: Slot, request: Request, model_route: Route | None = None
) -> DesiredSettings:
    """Route `slot` to the model and the server of `request`, and return the settings to plan.

    `model_route` is a route to the server that has the model, if `request` names no server.
    """
    if slot.role == "main":
        desired = main_slot.route_main_slot(draft, request, model_route)
    elif slot.role == "delegate":
        desired = delegate_slot.route_delegate_slot(draft, request, model_route)
    else:
        desired = secondary_slot.route_secondary_slot(draft, slot, request, model_route)
    entries.separate_delegate(draft)
    return desired


def plan_slot(
    draft: Draft, slot: Slot, request: Request, desired: DesiredSettings, server_facts: ServerFacts
) -> None:
    """Write the context length and the tuning of a routed `slot`, for the model in `server_facts`."""
    desired = desired.resolve_for_model(draft.get_route(slot).model, server_facts.model)
    with managed_keys.record_writes(draft, slot if desired.is_recorded else None):
        if desired.adjusts_context_length:
            context_length.plan_context_length(draft, slot, desired, server_facts)
        if slot in MANAGED_ENTRIES:
            tuning.write_settings(draft, slot, desired, server_facts.model)
        elif slot.role == "fallback":
            write_fallback_fields(draft, slot, desired, server_facts.model)
        if slot.role == "main":
            main_slot.finish_main_slot(draft, request, desired, server_facts.model)
        elif slot.role == "delegate":
            delegate_slot.finish_delegate_slot(draft, request)
        else:
            secondary_slot.finish_secondary_slot(draft, slot, desired, server_facts.model)
    if slot == DELEGATE or (request.preset and request.preset.config):
        ensure_delegation_tool(draft)
    entries.remove_unused_data(draft)
    if request.revalidate:
        draft.full_check_slots.add(slot)


def repeat_effort_step(draft: Draft, step: EffortStep, model: Model | None) -> None:
    """Plan the effort of a reverted `step` for `model`, a newer description of its model."""
    if step.slot.role == "fallback":
        route = draft.get_route(step.slot)
        secondary_slot.plan_fallback_effort(
            draft, route, model, step.desired.explicit.get("effort")
        )
        draft.effort_steps.append(step._replace(model=model))
        return
    with managed_keys.record_writes(draft, step.slot if step.desired.is_recorded else None):
        effort.plan_effort(draft, step.slot, step.desired, model, has_entry=step.has_entry)
    entries.remove_empty_entries(draft)
