"""The planning steps specific to the main slot: its runtime and its preset."""

from typing import Any

from profman import setting_specs
from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.findings import build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath
from profman.hermes import fields, keep_alive
from profman.hermes.effort import DEFAULT_EFFORT
from profman.hermes.providers import CUSTOM
from profman.hermes.route import MAIN, MANAGED_ENTRIES, Route
from profman.planning import config_keys, managed_keys, persona, routing, target
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft
from profman.request import Preset, Request


def route_main_slot(draft: Draft, request: Request, model_route: Route | None) -> DesiredSettings:
    """Route the main slot as `request` specifies, and return the settings to plan."""
    old_route = draft.get_route(MAIN)
    preset = request.preset
    draft.state.runtime = request.runtime or draft.state.runtime
    # A preset that was applied before a model was set could not be written completely.
    is_pending = bool(draft.state.preset and not old_route.model and request.model and not preset)
    defaults = dict(preset.settings) if preset else {}
    if is_pending:
        defaults = (
            setting_specs.get_configured_values(draft.settings, old_route) | draft.state.main.flags
        )
    if preset:
        managed_keys.revert_managed_keys(draft, MAIN)
        draft.state.main.flags.pop("max_tokens", None)
    previous_keep_alive = keep_alive.get_keep_alive(draft.get_route(MAIN)).text
    is_rerouted = _apply_route_options(draft, request, model_route) or request.is_replacement
    if is_rerouted and not preset:
        defaults = _get_new_model_defaults(draft, old_route, request.default_preset) | defaults
    if is_rerouted and old_route.standalone and old_route.context:
        defaults.setdefault("context", old_route.context)
    _remove_preset_max_tokens(draft, old_route)

    route = draft.get_route(MAIN)
    explicit = request.settings
    changes_runtime = route.standalone != old_route.standalone
    needs_full_plan = bool(is_rerouted or request.revalidate or preset) or changes_runtime
    changes_sampling = "sampling" in explicit or any(
        value != route.body.get(name)
        for name, value in explicit.items()
        if name in setting_specs.BODY_FIELDS
    )
    changes_context = explicit.get("context", route.context) != route.context
    changes_effort = explicit.get("effort", route.effort) != route.effort
    requested_keep_alive = explicit.get("keep_alive", previous_keep_alive)
    # The server is queried for a change of these, and its kind selects the keep-alive's field.
    changes_request = changes_sampling or requested_keep_alive != previous_keep_alive
    must_enable_thinking = preset and preset.thinks and route.effort == "none"
    built_in: frozenset[str] = frozenset()
    if active_preset := preset or request.default_preset:
        built_in = active_preset.built_in - draft.state.main.flags.keys()
    return DesiredSettings(
        explicit,
        defaults,
        reasoning_defaults={"effort": DEFAULT_EFFORT} if must_enable_thinking else {},
        is_recorded=bool(preset) or is_pending,
        adjusts_context_length=needs_full_plan or changes_request or changes_context,
        adjusts_effort=needs_full_plan or changes_effort,
        pins_effort=bool(preset) or is_pending,
        built_in=built_in,
        previous_keep_alive=previous_keep_alive,
    )


def finish_main_slot(
    draft: Draft, request: Request, desired: DesiredSettings, model: Model | None
) -> None:
    """Write the raw keys and the persona of `request.preset`, and store the pending flags."""
    if preset := request.preset:
        config_keys.set_raw_keys(
            draft, _exclude_overridden_keys(draft, preset.config, desired.explicit)
        )
        draft.state.preset = preset.name
        if preset.persona:
            persona.apply_preset_persona(draft, preset.persona)
    preset = preset or request.default_preset
    if (
        desired.is_recorded
        and preset
        and preset.thinks
        and model
        and model.supports_thinking is False
    ):
        message = (
            f"{draft.get_base_model(model.name)} is not a reasoning model, "
            f"so {preset.name} has little effect on it."
        )
        fix = Fix(t"`{build_fix(Operation.MODELS)}` shows the reasoning models.")
        draft.findings.append(build_warning(FindingCode.MODEL_DOES_NOT_THINK, message, fix))
    _store_flags(draft, desired)


def _store_flags(draft: Draft, desired: DesiredSettings) -> None:
    """Keep an explicit `max_tokens` in the state, and the request fields until a model is set."""
    old_flags = draft.state.main.flags
    flags = {}
    if "max_tokens" in old_flags:
        flags["max_tokens"] = old_flags["max_tokens"]
    if not draft.get_route(MAIN).model:
        # Request fields are stored per model, so they cannot be written yet.
        values = old_flags | desired.defaults | desired.explicit
        for name in (*setting_specs.BODY_FIELDS, "sampling", "keep_alive"):
            if name in values:
                flags[name] = values[name]
    draft.state.main.flags = flags


def _exclude_overridden_keys(
    draft: Draft, raw_config: dict[str, Any], flags: dict[str, Any]
) -> dict[str, Any]:
    """Return a preset's `raw_config` without the keys that `flags` have written."""
    configured = {}
    if raw_config and flags:
        configured = setting_specs.get_configured_settings(draft.settings, draft.get_route(MAIN))
    written = {value.source.path for name, value in configured.items() if name in flags}
    return {
        key: value
        for key, value in raw_config.items()
        if keypath.parse_key_path(key) not in written
    }


def _apply_route_options(draft: Draft, request: Request, model_route: Route | None) -> bool:
    """Write the model and the server of `request`, and return whether the route changed."""
    is_changed = False
    if request.has_route_options:
        is_changed = routing.set_main_route(
            draft, target.select_target(draft, MAIN, request, model_route)
        )
    route = draft.get_route(MAIN)
    if route.provider == "auto" and route.base_url and not route.is_hosted:
        draft.set_value(("model", "provider"), CUSTOM)  # an equivalent route that supports an entry
    routing.set_check_url(draft, MAIN, request.check_url)
    return is_changed


def _remove_preset_max_tokens(draft: Draft, old_route: Route) -> None:
    """Remove a preset's `max_tokens` if the route has become hosted, or has moved to Hermes 1.0.

    That limit is for a local model in a runtime that does not raise `max_tokens` itself.
    """
    # Unlike `has_preset_max_tokens`, this tests the stored key even if the route does not send it.
    is_from_preset = (
        managed_keys.is_unedited(draft, MAIN, "model.max_tokens")
        and "max_tokens" not in draft.state.main.flags
    )
    if not is_from_preset:
        return
    is_now_hosted = draft.get_route(MAIN).is_hosted and not old_route.is_hosted
    is_now_hermes = old_route.standalone and not fields.supports_max_tokens_key(draft.settings)
    if is_now_hosted or is_now_hermes:
        for path in (("model", "max_tokens"), (*MANAGED_ENTRIES[MAIN], "extra_body", "max_tokens")):
            draft.remove_keys(path)
            managed_keys.untrack_key(draft, path)


def _get_new_model_defaults(
    draft: Draft, old_route: Route, preset: Preset | None
) -> dict[str, Any]:
    """Return the settings of `preset` that `old_route` did not support.

    An effort of "none" is included, so that it is adjusted to the new model.
    """
    route = draft.get_route(MAIN)
    names = {"effort"}
    if not old_route.supports_extra_body:
        names.update(spec.name for spec in setting_specs.BODY_FIELDS.values())
    if old_route.base_url != route.base_url and not keep_alive.get_fields(old_route):
        names.add("keep_alive")
    names.difference_update(setting_specs.get_configured_settings(draft.settings, route))
    defaults = {}
    if preset:
        defaults = {name: value for name, value in preset.settings.items() if name in names}
    if route.effort == "none":
        defaults["effort"] = "none"
    return defaults
