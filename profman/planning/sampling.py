"""Choose a slot's sampling fields from the requested values and the model's defaults."""

from typing import Any

from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.formats.keypath import MISSING
from profman.hermes.route import Route, Slot
from profman.planning import managed_keys
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft
from profman.setting_specs import BODY_FIELDS


def choose_sampling_fields(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None
) -> dict[str, Any]:
    """Return the sampling fields to write for `slot`, with MISSING for each field to remove."""
    requested = _merge_requested_values(desired)
    body = draft.get_route(slot).body
    recorded = managed_keys.get_managed_keys(draft, slot).inherited
    inherited = {name for name, value in recorded.items() if body.get(name) == value}
    fields = {
        name: value for name, value in requested.items() if value is not MISSING or name in body
    }
    if model is None:
        return fields
    # The values inherited from the previous model are replaced by those of `model`.
    fields = dict.fromkeys(inherited, MISSING) | fields
    for name in model.traits.reset_fields:
        if fields.get(name, body.get(name, MISSING)) is MISSING and name in model.sampling:
            fields[name] = model.sampling[name]
    return fields


def record_inherited_values(
    draft: Draft, slot: Slot, desired: DesiredSettings, old_route: Route, model: Model | None
) -> None:
    """Record the sampling values that `slot` inherits from `model`.

    Adds a note if a preset's temperature differs from the model's default.
    """
    if model is None:
        return
    requested = _merge_requested_values(desired)
    tuning = managed_keys.get_managed_keys(draft, slot)
    body = draft.get_route(slot).body
    tuning.inherited = {
        name: value
        for name, value in model.sampling.items()
        if body.get(name) == value
        and requested.get(name, MISSING) is MISSING
        and (name in requested or name in tuning.inherited or name not in old_route.body)
    }
    model_default = model.sampling.get("temperature")
    temperature = body.get("temperature")
    stored_route = draft.base.routes.get(slot)
    is_changed = (
        not stored_route
        or stored_route.model != old_route.model
        or stored_route.body.get("temperature") != temperature
    )
    is_from_preset = "temperature" in requested and "temperature" not in desired.explicit
    if is_changed and is_from_preset and model_default not in (None, temperature):
        message = f"The temperature is {temperature}, and the model's default is {model_default:g}."
        draft.add_note(FindingCode.SAMPLING_DIFFERS, message, old_route.build_fix(sampling="model"))


def choose_derived_sampling(
    draft: Draft, slot: Slot, desired: DesiredSettings, model: Model
) -> dict[str, float]:
    """Return the sampling values that need a derived model.

    These are the values that differ from those of `model`, and that its server ignores in a request.
    """
    fields = draft.get_route(slot).body | choose_sampling_fields(draft, slot, desired, model)
    values = {
        name: BODY_FIELDS[name].parse_value(fields[name])
        for name in model.traits.model_fields
        if name in fields
    }
    return {
        name: value
        for name, value in values.items()
        if value not in (None, model.sampling.get(name))
    }


def _merge_requested_values(desired: DesiredSettings) -> dict[str, Any]:
    """Return the default sampling values, overridden by the explicit ones.

    `sampling` resets all lower layers to MISSING: as a flag it clears defaults, but no other flag.
    """
    values: dict[str, Any] = {}
    for layer in (desired.defaults, desired.explicit):
        if "sampling" in layer:
            values |= dict.fromkeys(BODY_FIELDS, MISSING)
        values |= {name: value for name, value in layer.items() if name in BODY_FIELDS}
    return values
