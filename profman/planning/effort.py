"""Map an effort to a level that the model has, and write it where its server reads it."""

from typing import Any

from profman.facts import ENABLE_THINKING_PATH, TEMPLATE_ARGUMENTS, Model
from profman.finding_codes import FindingCode
from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.hermes import fields, resolve
from profman.hermes.effort import DEFAULT_EFFORT, is_lower_effort
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.planning import entries, managed_keys
from profman.planning.desired_settings import DesiredSettings, SettingAssignment
from profman.planning.draft import Draft, EffortStep


def plan_effort(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None, *, has_entry: bool
) -> None:
    """Write the effort that `desired` sets or implies, or adjust the current one to `model`."""
    values = desired.defaults | desired.explicit
    is_flag = "effort" in desired.explicit
    if "effort" in values:
        value = values["effort"]
        is_built_in = "effort" in desired.built_in and not is_flag
    else:
        value = _get_implied_effort(draft, slot, desired, model)
        is_built_in = value is not None or "effort" in desired.built_in
    setting = SettingAssignment(
        value, is_flag, is_built_in, draft.get_route(slot), model, has_entry
    )
    write_count = len(draft.key_writes)
    finding_count = len(draft.findings)
    apply_effort(draft, setting)
    writes = tuple(draft.key_writes[write_count:])
    findings = tuple(draft.findings[finding_count:])
    draft.effort_steps.append(EffortStep(slot, desired, model, has_entry, writes, findings))


def revert_step(draft: Draft, step: EffortStep) -> None:
    """Revert the writes of `step` in `draft`, and remove its findings."""
    managed_keys.revert_writes(draft, step.writes)
    draft.findings = [finding for finding in draft.findings if finding not in step.findings]
    draft.effort_steps.remove(step)


def _get_implied_effort(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None
) -> str | None:
    """Return the effort that the profile's preset implies where the request sets none.

    A preset writes Hermes's default effort explicitly. Its effort is mapped again when the model changes.
    """
    if slot != MAIN or draft.settings.standalone:
        return None
    if not (model and model.supports_thinking and model.efforts) or model.effort_variable:
        return None
    route = draft.get_route(MAIN)
    previous = draft.base.routes[MAIN]
    effort = route.effort or DEFAULT_EFFORT
    needs_mapping = model.find_supported_effort(model.raise_to_default_effort(effort)) != effort
    has_new_model = draft.get_base_model(previous.model) != draft.get_base_model(route.model)
    if route.effort:
        is_from_preset = managed_keys.is_unedited(draft, MAIN, "agent.reasoning_effort")
        is_full_effort = not is_lower_effort(effort, DEFAULT_EFFORT)
        is_implied = needs_mapping and has_new_model and is_from_preset and is_full_effort
    elif needs_mapping:
        is_implied = desired.pins_effort or (has_new_model and bool(draft.state.preset))
    else:
        was_explicit = previous.effort == DEFAULT_EFFORT
        is_implied = desired.pins_effort and (was_explicit or not _is_effort_inherited(draft))
    return effort if is_implied else None


def apply_effort(draft: Draft, setting: SettingAssignment) -> None:
    """Write `setting.value`. If that is None, adjust the route's current effort to the model."""
    route = setting.route
    model = setting.model
    if not (effort := setting.value or route.effort):
        return
    is_declined = draft.get_value(*fields.get_supports_reasoning_path(route.model)) is False
    has_levels = bool(model and model.supports_thinking and model.efforts)
    if setting.value and is_declined and not (setting.is_flag or has_levels):
        draft.add_note(
            FindingCode.INTENT_NOT_CARRIED,
            f"The effort was not set: {route.model} does not support reasoning_effort.",
        )
        return
    if model is None:
        if setting.value:
            _write_effort(draft, route, effort)
        return
    level = _choose_level(setting, model, effort)
    if setting.has_entry:
        _write_template_arguments(draft, setting, model, level)
    if level is None:
        _handle_unsupported_effort(draft, setting, model, effort)
    elif level != effort:
        _write_mapped_effort(draft, setting, level)
        draft.add_note(
            FindingCode.INTENT_NOT_CARRIED, _describe_mapping(route, model, effort, level)
        )
    elif setting.value:
        _write_effort(draft, route, level)


def adjust_inherited_effort(draft: Draft, route: Route, model: Model | None) -> None:
    """Write an effort for the delegate's `route` if `model` does not support the parent's."""
    setting = SettingAssignment(
        value=None, is_flag=False, is_built_in=False, route=route, model=model, has_entry=False
    )
    with managed_keys.record_writes(draft, MAIN):
        apply_effort(draft, setting)


def _choose_level(setting: SettingAssignment, model: Model, effort: str) -> str | None:
    if setting.is_flag and effort != "none" and model.efforts:
        return effort  # the check reports a level that the model lacks
    if setting.is_built_in:
        effort = model.raise_to_default_effort(effort)
    return model.find_supported_effort(effort)


def _describe_mapping(route: Route, model: Model, effort: str, level: str) -> str:
    if effort == "none":
        return f"{route.model} cannot disable thinking, so its lowest effort, {level}, is used."
    if effort in (model.efforts or ()):
        return f"The effort {effort} is below the default of {route.model}, so {level} is used."
    return f"{route.model} does not support the effort {effort}, so {level} is used."


def _write_template_arguments(
    draft: Draft, setting: SettingAssignment, model: Model, level: str | None
) -> None:
    route = setting.route
    if setting.value and model.traits.disables_thinking_by_template:
        is_enabled = (level or setting.value) != "none"
        if not is_enabled or keypath.get_value(route.body, ENABLE_THINKING_PATH) is False:
            entries.set_field(draft, route.slot, ENABLE_THINKING_PATH, is_enabled)
    if not model.effort_variable or level is None:
        return
    current = model.get_template_effort(route)
    if not setting.value and current not in (None, route.effort):
        return  # the user wrote this value
    path = (TEMPLATE_ARGUMENTS, model.effort_variable)
    if level != "none":
        entries.set_field(draft, route.slot, path, level)
    elif current:
        entries.set_field(draft, route.slot, path, MISSING)


def _handle_unsupported_effort(
    draft: Draft, setting: SettingAssignment, model: Model, effort: str
) -> None:
    """Report or adjust an effort that a non-reasoning model rejects or its server ignores."""
    route = setting.route
    if model.efforts:
        if route.effort not in (None, "none"):
            # A delegate without an explicit effort inherits the parent's.
            _write_effort(draft, route, "none" if route.slot == DELEGATE else MISSING)
        message = f"{route.model} is not a reasoning model, and would reject the effort {effort}."
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)
        return
    is_switched_off = (
        effort == "none" and model.traits.disables_thinking_by_template and setting.has_entry
    )
    if setting.value and not is_switched_off:
        message = f"The effort was not set: {model.traits.name} ignores it for {route.model}."
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message)


def _write_mapped_effort(draft: Draft, setting: SettingAssignment, level: str) -> None:
    """Write `level`. If it is from a built-in preset, record it for the next preset to revert."""
    is_from_preset = setting.is_built_in and setting.route.slot == MAIN
    with managed_keys.record_writes(draft, MAIN if is_from_preset else draft.recorded_slot):
        _write_effort(draft, setting.route, level)


def _is_effort_inherited(draft: Draft) -> bool:
    """Return whether the effort would be inherited by a delegate whose model may reject it."""
    child = resolve.resolve_delegate_route(draft.settings)
    return bool(child and child.model != draft.get_route(MAIN).model and not child.effort)


def _write_effort(draft: Draft, route: Route, effort: Any) -> None:
    """Write `effort` to the slot's `reasoning_effort` key, and to each key that overrides it."""
    is_delegate_key = route.get_source("reasoning_effort").path[:1] == DELEGATE.section
    if route.effort == effort and (route.slot == MAIN or is_delegate_key):
        return
    path: KeyPath = ("agent" if route.slot == MAIN else "delegation", "reasoning_effort")
    managed_keys.write_key(draft, path, effort)
    if route.slot == MAIN and (
        override := fields.find_effort_override_path(draft.settings, route.model)
    ):
        managed_keys.write_key(draft, override, effort)
    if draft.get_route(route.slot).get_source("reasoning_effort").is_in_extra_body:
        entries.set_field(draft, route.slot, ("reasoning_effort",), effort)
