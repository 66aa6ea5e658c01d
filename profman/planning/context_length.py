"""Choose and write a slot's context length, and plan the server actions that provide it."""

from profman.facts import DerivedModelSpec, Model, ServerFacts, parse_context_length_suffix
from profman.finding_codes import FindingCode
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import urls
from profman.formats.text import format_list
from profman.hermes import providers, resolve
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.hermes.settings import MODEL_FIELD_PATHS
from profman.planning import entries, managed_keys, routing, secondary_slot
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft


def plan_context_length(
    draft: Draft, slot: Slot, desired: DesiredSettings, server_facts: ServerFacts
) -> None:
    """Write the context length of `slot`, and plan the derived model that `server_facts` specifies."""
    route = _drop_small_discovered_context(draft, draft.get_route(slot))
    model = server_facts.model
    explicit = desired.explicit.get("context")
    default = desired.defaults.get("context")
    context = _choose_context_length(
        draft, route, desired, model, server_facts.served_context_length
    )
    if not context:
        if route.context and route.context < route.min_context_length and slot == MAIN:
            draft.remove_keys(*routing.CONTEXT_LENGTH_KEYS)
        return
    if context < route.min_context_length and not route.allows_small_context:
        message = f"Hermes will not start with a context length of {context:,} (minimum: {route.min_context_length:,})."
        fix = "Omit --context, or add --runtime standalone to run the profile without Hermes."
        draft.add_error(slot, FindingCode.CONTEXT_BELOW_FLOOR, message, fix)
    if server_facts.derived_model:
        _plan_derived_model(
            draft, route, server_facts.served_context_length, server_facts.derived_model
        )
    is_written = _must_write_context(draft, draft.get_route(slot), desired, server_facts)
    if is_written:
        _write_context(draft, slot, context)
    if default and not explicit and default < route.min_context_length:
        outcome = f"{context:,}" if is_written else "the server's default"
        message = f"The context length is {outcome}, not {default:,}: Hermes requires {route.min_context_length:,}."
        draft.add_note(FindingCode.CONTEXT_RAISED, message, quiet="context" in desired.built_in)
    if slot == DELEGATE:
        capacity = (
            context if explicit or not model else max(context, model.served_context_length or 0)
        )
        _detach_parent_context(draft, capacity, is_exact=bool(explicit))


def _drop_small_discovered_context(draft: Draft, route: Route) -> Route:
    """Remove a context length below the minimum if Hermes reads it from a discovered server.

    Return the resulting route.
    """
    if route.is_discovered and route.context and route.context < route.min_context_length:
        draft.remove_keys(route.get_source("context").path)
        return draft.get_route(route.slot)
    return route


def needs_served_context(
    draft: Draft, route: Route, desired: DesiredSettings, model: Model
) -> bool:
    """Return whether the choice depends on a context length that is unknown until `model` loads."""
    if not desired.adjusts_context_length or not model.max_context_length:
        return False
    length_if_unknown = _choose_context_length(draft, route, desired, model, None)
    return length_if_unknown != _choose_context_length(
        draft, route, desired, model, model.max_context_length
    )


def choose_derived_context_length(
    draft: Draft, route: Route, desired: DesiredSettings, model: Model, served_length: int | None
) -> int | None:
    """Return the context length for a model derived from `model`, or None if none is possible."""
    if (
        not desired.adjusts_context_length
        or not model.can_extend_context_length
        or model.non_chat_kind
    ):
        return None
    context = _choose_context_length(draft, route, desired, model, served_length)
    if context and route.min_context_length <= context <= (model.max_context_length or 0):
        return context
    return None


def _choose_context_length(
    draft: Draft,
    route: Route,
    desired: DesiredSettings,
    model: Model | None,
    served_length: int | None,
) -> int | None:
    """Return the context length for `route`, which is reduced only on request.

    A flag is used unchanged. A preset's value is used only if Hermes accepts it, and not for a
    hosted model. `served_length` is the context length that `model` is served with now.
    """
    explicit: int | None = desired.explicit.get("context")
    if explicit or route.is_hosted or (model and model.is_remote):
        return explicit
    configured = _get_configured_context(draft, route)
    preset_length = desired.defaults.get("context")
    if route.standalone:
        return preset_length or configured
    # Hermes itself loads an LM Studio model with the configured context length.
    max_length = model and (
        model.max_context_length
        if route.provider == "lmstudio"
        else model.max_available_context_length
    )

    def list_usable_lengths(*lengths: int | None) -> list[int]:
        clamped = (min(length, max_length or length) for length in lengths if length)
        return [length for length in clamped if length >= route.min_context_length]

    if candidates := list_usable_lengths(preset_length, configured):
        return candidates[0]
    current = max(
        list_usable_lengths(served_length, *_list_previous_contexts(draft, route)), default=0
    )
    if current >= draft.rules.min_context_length:
        return current
    default = draft.rules.default_context_length
    return next(iter(list_usable_lengths(default)), default)


def _get_configured_context(draft: Draft, route: Route) -> int | None:
    """Return the context length configured for `route` itself, ignoring an inherited one."""
    is_inherited = (
        route.slot != MAIN and route.get_source("context").path in routing.CONTEXT_LENGTH_KEYS
    )
    if not is_inherited:
        return route.context
    setting = draft.settings.get_model_setting(route.base_url, route.model, "context_length")
    context: int | None = setting.to_positive_number().value
    return context


def _list_previous_contexts(draft: Draft, route: Route) -> list[int]:
    """Return the context lengths that the slot had on this server before the change."""
    lengths = (
        [parse_context_length_suffix(route.model)]
        if route.model in draft.state.derived_from
        else []
    )
    if route.get_source("options").path == ("model", "ollama_num_ctx") and route.slot == MAIN:
        lengths.append(route.num_ctx)
    previous = draft.base.routes.get(route.slot)
    if (
        previous
        and not previous.standalone
        and urls.is_same_server(previous.base_url, route.base_url)
    ):
        if (
            route.slot == MAIN
            or previous.get_source("context").path not in routing.CONTEXT_LENGTH_KEYS
        ):
            lengths.append(previous.context)
        if previous.model in draft.base.state.derived_from:
            lengths.append(parse_context_length_suffix(previous.model))
    return [length for length in lengths if length]


def _must_write_context(
    draft: Draft, route: Route, desired: DesiredSettings, server_facts: ServerFacts
) -> bool:
    """Return whether to write a context length. False if Hermes reads it from the server."""
    if route.standalone or "context" in desired.explicit or _get_configured_context(draft, route):
        return True
    if route.is_discovered:
        return False  # Hermes enlarges the context of its managed server as a conversation grows
    model = server_facts.model
    preset_length = desired.defaults.get("context", 0)
    if preset_length >= route.min_context_length or _list_previous_contexts(draft, route):
        return True
    if model is None:
        return False
    is_below_max = (server_facts.served_context_length or 0) < (model.max_context_length or 0)
    is_misreported = is_below_max and not model.declared_context_length
    is_reloaded = any(action.name == route.model for action in draft.actions)
    return bool(preset_length) or is_misreported or is_reloaded


def _write_context(draft: Draft, slot: Slot, context: int) -> None:
    if slot == MAIN:
        _write_main_context(draft, context)
    elif slot == DELEGATE:
        entries.set_model_context(draft, DELEGATE, context)
    else:
        secondary_slot.write_context(draft, slot, context)


def _plan_derived_model(
    draft: Draft, route: Route, served_length: int | None, spec: DerivedModelSpec
) -> None:
    """Route to the model in `spec` and schedule its creation, unless its base model suffices."""
    base_model = spec.base.model
    # An unknown context length is the server's default, which a derived model does not depend on.
    is_large_enough = bool(served_length and served_length >= spec.context_length)
    if is_large_enough and not spec.sampling:
        routing.set_model(draft, route.slot, base_model)
        return
    if not spec.is_new_model:
        draft.actions.append(spec)
        message = (
            f"{base_model} is reloaded with a context length of {spec.context_length:,}, "
            "until it is unloaded."
        )
        fix = "To persist this context length, set it as the model's default on the server."
        draft.add_note(FindingCode.MODEL_DERIVED, message, fix)
        return
    draft.state.derived_from[spec.name] = base_model
    if not spec.exists:
        draft.actions.append(spec)
    if spec.name != route.model:
        parameters = [f"a context length of {spec.context_length:,}"]
        parameters += [f"{name} {value:g}" for name, value in spec.sampling.items()]
        message = f"{spec.name} is {base_model} with {format_list(parameters)}."
        draft.add_note(FindingCode.MODEL_DERIVED, message, quiet=spec.exists)
    routing.set_model(draft, route.slot, spec.name)


def _write_main_context(draft: Draft, context: int) -> None:
    route = draft.get_route(MAIN)
    settings = draft.settings
    if _needs_per_model_context(draft, route, context):
        draft.remove_keys(*MODEL_FIELD_PATHS["context_length"])
        entries.set_model_context(draft, MAIN, context)
    elif route.context != context:
        path = settings.get_model_field("context_length").source.path or ("model", "context_length")
        managed_keys.write_key(draft, path, context)
    if (settings.get_model_field("ollama_num_ctx").to_positive_number().value or context) < context:
        managed_keys.write_key(draft, ("model", "ollama_num_ctx"), context)


def _needs_per_model_context(draft: Draft, route: Route, context: int) -> bool:
    """Return whether `model.context_length` would be dropped, or be too large for the delegate."""
    if route.provider != providers.CUSTOM or route.standalone:
        return False
    if not draft.rules.is_legacy:
        configured_url = draft.settings.get_model_field("base_url").text.rstrip("/")
        return configured_url != route.base_url and route.context != context
    child = resolve.resolve_delegate_route(draft.settings)
    if not child or (child.model, child.base_url) == (route.model, route.base_url):
        return False
    return (_get_configured_context(draft, child) or draft.rules.default_context_length) < context


def _detach_parent_context(draft: Draft, capacity: int, *, is_exact: bool) -> None:
    """Stop the delegate from inheriting a `model.context_length` that exceeds `capacity`.

    With `is_exact`, any value other than `capacity` is detached.
    """
    parent = draft.get_route(MAIN)
    child = draft.get_route(DELEGATE)
    source = child.get_source("context")
    inherited = child.context if source.path in routing.CONTEXT_LENGTH_KEYS else None
    if not inherited or inherited == capacity or (inherited < capacity and not is_exact):
        return
    if parent.provider == providers.CUSTOM:
        draft.remove_keys(*MODEL_FIELD_PATHS["context_length"])
        entries.set_model_context(draft, MAIN, inherited)
        return
    message = f"Hermes applies {source} ({inherited:,}) to the delegate too, whose context length is {capacity:,}."
    draft.add_error(
        DELEGATE,
        FindingCode.WINDOW_TOO_SMALL,
        message,
        build_fix(Operation.CONFIG_UNSET, source.key, profile=draft.name),
    )
