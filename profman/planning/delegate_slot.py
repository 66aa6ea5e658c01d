"""The planning steps specific to the delegate slot, such as copying another profile's route."""

from typing import Any

from profman import setting_specs
from profman.checks.delegation import build_backend_fix
from profman.checks.static import compute_route_digest
from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import urls
from profman.formats.keypath import MISSING
from profman.hermes import delegation, llamacpp, resolve, toolsets
from profman.hermes.effort import DEFAULT_EFFORT
from profman.hermes.providers import CUSTOM, MANAGED
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route
from profman.planning import (
    config_keys,
    entries,
    fallback_chain,
    managed_keys,
    routing,
    target,
    team,
)
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft
from profman.planning.target import RouteTarget
from profman.planning.toolset_selection import defer_delegation_tool
from profman.profile import Profile
from profman.request import Request


def route_delegate_slot(
    draft: Draft, request: Request, model_route: Route | None
) -> DesiredSettings:
    """Route the delegate as `request` specifies, and return the settings to plan."""
    old_route = resolve.resolve_delegate_route(draft.settings)
    is_rerouted = bool(request.source_profile or request.has_route_options)
    if is_rerouted:
        team.remove_team(draft)
    _validate_request(draft, request, old_route)
    if not old_route:
        message = "A delegate returns a summary, and loads neither persona nor skills."
        draft.add_note(FindingCode.DELEGATE_LIMITS, message, quiet=True)
    flags = draft.state.delegate.flags
    if is_rerouted:
        flags = _replace_route(draft, request, model_route, old_route)
    draft.state.delegate.flags = flags | request.settings
    routing.set_check_url(draft, DELEGATE, request.check_url)
    route = draft.get_route(DELEGATE)
    _write_explicit_server(draft, route)
    if not is_rerouted:
        return DesiredSettings(request.settings, {}, {})
    return _build_desired_settings(draft, request, route)


def _write_explicit_server(draft: Draft, route: Route) -> None:
    """Write the provider or the URL of the delegate's `route` if it is only inherited."""
    if route.is_discovered:
        if not draft.get_value("delegation", "provider"):
            draft.set_value(("delegation", "provider"), MANAGED)
    elif route.provider == CUSTOM and not draft.get_value("delegation", "base_url"):
        # Hermes uses a delegate's API key, effort and request fields only if it has a base_url.
        current_target = RouteTarget(route.model, url=route.url_reference, mode=route.api_mode)
        routing.set_section_route(draft, DELEGATE, current_target, [route])


def _build_desired_settings(draft: Draft, request: Request, route: Route) -> DesiredSettings:
    """Return the settings for the delegate's new `route`: flags, copied values and defaults."""
    source = request.source_profile
    preset = request.default_preset
    copied = _get_settings_to_copy(source) if source else {}
    reasoning_defaults: dict[str, Any] = preset.settings | {"effort": "high"} if preset else {}
    for values in (copied, reasoning_defaults):
        if values.get("context", route.min_context_length) < route.min_context_length:
            del values["context"]
        for spec in setting_specs.SETTING_SPECS.values():
            if not spec.is_for_delegates:
                values.pop(spec.name, None)
    flags = draft.state.delegate.flags
    explicit = {name: value for name, value in flags.items() if name in setting_specs.SETTING_SPECS}
    built_in = preset.built_in if preset else frozenset()
    built_in -= copied.keys()
    if source and managed_keys.has_preset_max_tokens(source):
        built_in |= {"max_tokens"}
    source_route = source.routes[MAIN] if source else None
    return DesiredSettings(
        explicit, copied, reasoning_defaults, built_in=built_in, source_route=source_route
    )


def finish_delegate_slot(draft: Draft, request: Request) -> None:
    """Copy the extra request fields and TLS settings of the source profile, and link to it."""
    source = request.source_profile
    if not source:
        return
    if draft.get_route(DELEGATE).supports_extra_body and entries.separate_delegate(draft):
        for name, value in setting_specs.get_extra_fields(source.routes[MAIN]).items():
            entries.set_field(draft, DELEGATE, (name,), value)
    entries.set_tls_verification(draft, DELEGATE, source.routes[MAIN].tls_verify)
    for path in (("delegation", "base_url"), MANAGED_ENTRIES[DELEGATE]):
        config_keys.move_secrets(draft, path)
    draft.state.delegate_to = source.name
    draft.state.delegate_digest = compute_route_digest(source)
    for path in routing.DELEGATE_KEYS:
        managed_keys.track_key(draft, DELEGATE, path)


def delegate_matches_request(draft: Draft, request: Request) -> bool:
    """Return whether the delegate is the result of `request`, and has not been edited since."""
    route = resolve.resolve_delegate_route(draft.settings)
    state = draft.state
    source = request.source_profile
    link = (source.name, compute_route_digest(source)) if source else ("", "")
    flags = dict(request.settings)
    if request.model:
        flags["model"] = request.model
    if (
        not route
        or link != (state.delegate_to, state.delegate_digest)
        or not all(managed_keys.is_unedited(draft, DELEGATE, key) for key in state.delegate.written)
        or not flags.items() <= state.delegate.flags.items()
        or request.model not in ("", draft.get_base_model(route.model))
        or (request.check_url and urls.normalize_base_url(request.check_url) != route.check_url)
    ):
        return False
    if not (request.base_url or request.provider or request.api_key_env):
        return True
    expected_target = target.select_target(draft.copy(), DELEGATE, request, None)
    if expected_target.provider == MANAGED:
        return route.is_discovered
    url = (
        draft.settings.expand_variables(expected_target.url)
        or draft.rules.providers[expected_target.provider].url
    )
    return route.base_url in (url, urls.get_loopback_alias(url)) and expected_target.key in (
        "",
        route.api_key,
    )


def remove_delegate(draft: Draft) -> None:
    """Remove the delegate or the team."""
    settings = draft.settings
    had_delegate = bool(resolve.resolve_delegate_route(settings)) or delegation.has_team(settings)
    team.remove_team(draft)
    remove_delegate_route(draft)
    if backend := delegation.get_backend(draft.settings):
        message = f"delegation.backend is still {backend}, which routes delegated tasks."
        draft.add_note(FindingCode.DELEGATE_LIMITS, message, build_backend_fix(draft.name))
        return
    if had_delegate:
        defer_delegation_tool(draft)
    if had_delegate and fallback_chain.list_fallbacks(draft, DELEGATE):
        message = "The delegate's fallbacks remain, and delegated tasks use them instead of the main model's."
        fix = build_fix(Operation.FALLBACK_CLEAR, profile=draft.name, **{"for": str(DELEGATE)})
        draft.add_note(FindingCode.DELEGATE_LIMITS, message, fix)
    listed = toolsets.get_configured_names(draft.settings, toolsets.CLI) or []
    if had_delegate and toolsets.DELEGATION in listed:
        remaining_names = ",".join(name for name in listed if name != toolsets.DELEGATION) or "none"
        message = "The delegation toolset remains enabled, so Hermes can still delegate tasks to the main model."
        draft.add_note(
            FindingCode.DELEGATE_LIMITS,
            message,
            build_fix(Operation.ROUTE_SET, profile=draft.name, toolsets=remaining_names),
        )


def remove_delegate_route(draft: Draft) -> None:
    """Remove the delegate's route, its managed keys and its provider entry."""
    _remove_route(draft)
    entries.remove_unused_data(draft)


def _validate_request(draft: Draft, request: Request, old_route: Route | None) -> None:
    """Raise `usage` if `request` has options that a delegate cannot take, or lacks a model."""
    if request.runtime:
        fix = build_fix(Operation.ROUTE_SET, profile=draft.name, runtime="NAME")
        raise create_error(
            FindingCode.USAGE,
            f"runtime={request.runtime} cannot be set: a delegate inherits its parent's runtime.",
            fix,
        )
    for name, value in request.settings.items():
        if not setting_specs.SETTING_SPECS[name].is_for_delegates:
            fix = build_fix(Operation.ROUTE_SET, profile=draft.name, **{name: value})
            raise create_error(
                FindingCode.USAGE, f"A delegate inherits {name} from its parent.", fix
            )
    if delegation.has_team(draft.settings):
        message = f"{draft.name} delegates to a team, whose profiles have their own settings."
        fix_text = "Change a target with `route set`, or replace the team with --model or --to."
        raise create_error(FindingCode.USAGE, message, fix_text)
    if (backend := delegation.get_backend(draft.settings)) in delegation.PLUGIN_BACKENDS:
        message = f"delegation.backend is {backend}, so Hermes would not use this delegate."
        fix = build_backend_fix(draft.name)
        draft.add_error(DELEGATE, FindingCode.SETTING_OVERRIDDEN, message, fix)
    if request.source_profile and request.has_route_options:
        message = "--to copies another profile's model and server, so it cannot be combined with flags that name them."
        raise create_error(FindingCode.USAGE, message)
    if not request.source_profile and not old_route and not request.model:
        message = "A delegate requires a model or a source profile."
        raise create_error(FindingCode.USAGE, message, "Add --model MODEL or --to PROFILE.")


def _replace_route(
    draft: Draft, request: Request, model_route: Route | None, old_route: Route | None
) -> dict[str, Any]:
    """Replace the delegate's route, and return the stored flags that still apply."""
    source = request.source_profile
    known_routes = [route for route in (old_route, draft.get_route(MAIN)) if route]
    if source:  # noqa: SIM108 (a conditional expression would not fit on one line)
        new_target = _copy_target(draft, source)
    else:
        new_target = target.select_target(draft, DELEGATE, request, model_route)
    is_same_model = old_route and (
        draft.get_base_model(old_route.model) == draft.get_base_model(new_target.model)
    )
    is_same_source = source.name == draft.state.delegate_to if source else is_same_model
    flags = draft.state.delegate.flags if is_same_source else {}
    _remove_route(draft)
    routing.set_section_route(draft, DELEGATE, new_target, known_routes)
    is_same_server = old_route and urls.is_same_server(
        old_route.base_url, draft.get_route(DELEGATE).base_url
    )
    if old_route and is_same_model and is_same_server and not source:
        routing.set_model(draft, DELEGATE, old_route.model)
    return flags | {"model": draft.get_base_model(new_target.model)}


def _remove_route(draft: Draft) -> None:
    is_user_defined = (
        resolve.resolve_delegate_route(draft.settings) and "model" not in draft.state.delegate.flags
    )
    managed_keys.revert_managed_keys(draft, DELEGATE)
    draft.remove_keys(*routing.DELEGATE_KEYS, MANAGED_ENTRIES[DELEGATE])
    if is_user_defined:  # the next model might reject the effort chosen for this one
        draft.remove_keys(("delegation", "reasoning_effort"))
    draft.state.delegate_to = ""
    draft.state.delegate_digest = ""
    draft.state.delegate.flags = {}


def _get_settings_to_copy(source: Profile) -> dict[str, Any]:
    """Return the configured main-slot settings of `source`, except those copied from its model."""
    route = source.routes[MAIN]
    record = source.state.main
    values = setting_specs.get_configured_values(source.settings, route)
    values["timeout"] = round(route.probe_timeout)
    if record.written.get("agent.reasoning_effort") == values.get("effort") == DEFAULT_EFFORT:
        del values["effort"]  # a preset only wrote the default explicitly
    return {
        name: value
        for name, value in values.items()
        if record.inherited.get(name, MISSING) != value
    }


def _copy_target(draft: Draft, source: Profile) -> RouteTarget:
    """Return the main route of `source` as a target, and copy the state that it depends on.

    Raises `cycle`, `model-unset` or `variable-unset` if the route cannot be copied.
    """
    route = source.routes[MAIN]
    if source.name == draft.name:
        raise create_error(
            FindingCode.CYCLE,
            f"{draft.name} cannot delegate to itself.",
            "Specify another profile.",
        )
    has_server = route.provider and (route.provider != "auto" or route.base_url)
    if (
        not route.model
        or not has_server
        or route.resolution_errors
        or route.misdirected_credentials
    ):
        message = f"{source.name} has no valid model and server to copy."
        raise create_error(
            FindingCode.MODEL_UNSET, message, build_fix(Operation.CHECK, profile=source.name)
        )
    if route.secret_source:
        message = (
            f"{source.name} reads a variable from {route.secret_source}, which profman cannot copy."
        )
        raise create_error(
            FindingCode.VARIABLE_UNSET, message, "Pass --model, --base-url and --ask-key instead."
        )
    draft.state.derived_from |= source.state.derived_from
    draft.state.check_urls |= source.state.check_urls
    if route.is_discovered:
        ports = source.settings.get_value(*llamacpp.DETECT_PORTS).value or []
        current_ports = draft.get_value(*llamacpp.DETECT_PORTS) or []
        if missing := [port for port in ports if port not in current_ports]:
            draft.set_value(llamacpp.DETECT_PORTS, [*current_ports, *missing])
        if source.settings.get_value(*llamacpp.ENABLED).value:
            draft.set_value(llamacpp.ENABLED, True)
        return RouteTarget(route.model, MANAGED)
    for credential in route.credentials:
        draft.credential_scopes.authorize_key(credential.value, route.base_url)
    provider = (
        route.provider if route.built_in_provider and route.provider != "lmstudio" else CUSTOM
    )
    key = route.api_key if route.has_key else ""
    return RouteTarget(route.model, provider, route.base_url, key, mode=route.api_mode)
