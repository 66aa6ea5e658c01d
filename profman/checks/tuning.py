"""Check for configured tuning that has no effect, such as after an upgrade of Hermes."""

from collections.abc import Iterator
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import Finding, Repair, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.formats.text import format_list
from profman.hermes import endpoints, fields, providers, secrets
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route, is_fallback_entry
from profman.hermes.rules import LEGACY_DEFAULTS
from profman.hermes.settings import Settings
from profman.profile import Profile
from profman.setting_specs import SETTING_SPECS

_MIGRATED_DELEGATE_TURNS = (50, 250)
"""Former defaults, which Hermes's migrations raise and then remove."""


def check_tuning(profile: Profile) -> Iterator[Finding]:
    for finding in (
        *_check_custom_provider_keys(profile),
        *_check_max_tokens(profile),
        *_check_context_scope(profile),
    ):
        yield finding.with_location(profile.name, MAIN)
    for route in profile.routes.values():
        for finding in (*_check_lost_fields(profile, route), *_check_key_command(profile, route)):
            yield finding.with_location(profile.name, route.slot)
    for finding in (*_check_migrated_turn_limit(profile), *_check_delegate_overrides(profile)):
        yield finding.with_location(profile.name, DELEGATE)
    yield from _check_fallback_entries(profile)


def list_lost_fields(settings: Settings, route: Route) -> dict[str, Any]:
    """Return the fields of profman's entry for `route` that Hermes no longer sends."""
    entry_path = MANAGED_ENTRIES.get(route.slot)
    body = settings.get_value(*entry_path, "extra_body").mapping if entry_path else {}
    if not body or route.resolution_errors:
        return {}
    active_entry = settings.find_extra_body_entry(route.base_url, route.model)
    if not (active_entry and active_entry.path == entry_path and route.supports_extra_body):
        return body
    return {
        name: value for name, value in body.items() if not route.get_source(name).is_in_extra_body
    }


def _check_lost_fields(profile: Profile, route: Route) -> Iterator[Finding]:
    lost_fields = list_lost_fields(profile.settings, route)
    if not lost_fields:
        return
    entry_path = MANAGED_ENTRIES[route.slot]
    tuned_model = profile.settings.get_value(*entry_path, "default_model").text
    exclusive_entry = fields.find_exclusive_entry(
        profile.settings, endpoints.resolve_main_endpoint(profile.settings)
    )
    repair = None
    if tuned_model != route.model:
        reason = f"the provider entry is for {tuned_model}"
    elif exclusive_entry and route.slot == MAIN:
        reason = (
            f"Hermes sends only the extra_body of {keypath.format_key_path(exclusive_entry.path)}"
        )
    else:
        reason = "the provider entry is for another URL"
        if route.is_discovered:
            repair = Repair(values_to_set={(*entry_path, "base_url"): route.base_url})
    fix = build_fix(
        Operation.CONFIG_UNSET, keypath.format_key_path(entry_path), profile=profile.name
    )
    if route.supports_extra_body:
        options = {
            name: value
            for name, value in lost_fields.items()
            if name in SETTING_SPECS and SETTING_SPECS[name].parse_value(value) is not None
        }
        if not options:
            options = {"temperature": "VALUE"}
        fix = route.build_fix(**options)
    message = f"Requests to {route.model} omit {format_list(map(str, lost_fields))}: {reason}."
    if repair:
        fix = build_repair_fix(profile.name)
    yield build_warning(FindingCode.TUNING_LOST, message, fix, repair)


def _check_fallback_entries(profile: Profile) -> Iterator[Finding]:
    """Yield a warning for each entry with a fallback's request fields that no slot sends."""
    used_paths = {
        source.path[:2] for route in profile.routes.values() for source in route.sources.values()
    }
    for entry in profile.settings.entries:
        if not is_fallback_entry(entry.path) or not entry.model or entry.path in used_paths:
            continue
        reason = f"no fallback has {entry.model} at that URL"
        if profile.rules.is_legacy:
            reason = "Hermes 0.19 sends every fallback the main model's"
        key = keypath.format_key_path(entry.path)
        message = f"The request fields in {key} are not sent: {reason}."
        fix = build_fix(Operation.CONFIG_UNSET, key, profile=profile.name)
        yield build_warning(FindingCode.TUNING_LOST, message, fix)


def _check_max_tokens(profile: Profile) -> Iterator[Finding]:
    """Yield a warning if `model.max_tokens` is ignored or overridden.

    It has no repair, since Hermes cannot raise a fixed limit on a retry.
    """
    route = profile.routes[MAIN]
    max_tokens = profile.settings.get_model_field("max_tokens").to_positive_number()
    if not max_tokens or list_lost_fields(profile.settings, route):
        return
    set_command = route.build_fix(max_tokens=max_tokens.value)
    unset_command = build_fix(
        Operation.CONFIG_UNSET,
        keypath.format_key_path(max_tokens.source.path),
        profile=profile.name,
    )
    if route.supports_extra_body and route.model and not route.is_explicit("max_tokens"):
        message = (
            f"Hermes ignores {max_tokens.source}, and raises its own limit when a reply is truncated. "
            "Only --max-tokens sets a fixed limit."
        )
        yield build_warning(FindingCode.KEY_INERT, message, unset_command).with_subject(
            max_tokens.source.path
        )
    elif route.get_source("max_tokens").is_in_extra_body and route.max_tokens != max_tokens.value:
        message = (
            f"{max_tokens.source} has no effect, since {route.get_source('max_tokens')} is set."
        )
        yield build_warning(FindingCode.SETTING_OVERRIDDEN, message, set_command)


def _check_context_scope(profile: Profile) -> Iterator[Finding]:
    """Yield a warning if Hermes 1.0 ignores `model.context_length`.

    It applies that key only to the URL in `model.base_url`.
    """
    settings = profile.settings
    route = profile.routes[MAIN]
    context = settings.get_model_field("context_length").to_positive_number()
    if not context or settings.rules.is_legacy or route.standalone or route.resolution_errors:
        return
    url = settings.get_model_field("base_url")
    if route.get_source("context") != context.source:
        message = f"Hermes ignores {context.source}, since {url.source} is not the URL in use."
        yield build_warning(FindingCode.KEY_INERT, message, route.build_fix(context=context.value))
    elif not url and endpoints.resolve_main_endpoint(settings).entry:
        message = f"Hermes's gateway ignores {context.source} unless model.base_url is set too."
        repair = Repair(values_to_set={("model", "base_url"): route.url_reference})
        yield build_warning(FindingCode.KEY_INERT, message, build_repair_fix(profile.name), repair)


def _check_key_command(profile: Profile, route: Route) -> Iterator[Finding]:
    for entry in profile.settings.list_entries_by_url(route.base_url):
        command = profile.settings.get_value(*entry.path, "key_cmd")
        if command and profile.rules.is_legacy and not route.has_key:
            message = f"This Hermes version does not run {command.source}, so it sends no API key."
            yield build_warning(
                FindingCode.KEY_INERT, message, "Upgrade Hermes, or set api_key in the entry."
            )


def _check_migrated_turn_limit(profile: Profile) -> Iterator[Finding]:
    path = ("delegation", "max_iterations")
    written = profile.state.delegate.written.get(keypath.format_key_path(path))
    current = profile.settings.get_value(*path).value
    is_migrated = profile.settings.config_version > LEGACY_DEFAULTS.config_version
    is_replaced = current != written and current in (None, _MIGRATED_DELEGATE_TURNS[-1])
    if written in _MIGRATED_DELEGATE_TURNS and is_migrated and is_replaced:
        message = (
            f"A migration of Hermes has removed or raised the delegate's limit of {written} turns."
        )
        yield build_warning(
            FindingCode.TUNING_LOST,
            message,
            build_repair_fix(profile.name),
            Repair(values_to_set={path: written}),
        )


def _check_delegate_overrides(profile: Profile) -> Iterator[Finding]:
    route = profile.routes.get(DELEGATE)
    entry_path = MANAGED_ENTRIES[DELEGATE]
    for name, value in profile.settings.get_value(*entry_path, "extra_body").mapping.items():
        if (
            route
            and "request_overrides" in route.get_source(name).path
            and route.body[name] != value
        ):
            message = f"{route.get_source(name)} overrides the delegate's own {name}."
            fix = build_fix(
                Operation.CONFIG_UNSET,
                keypath.format_key_path(route.get_source(name).path),
                profile=profile.name,
            )
            yield build_warning(FindingCode.SETTING_OVERRIDDEN, message, fix)


def _check_custom_provider_keys(profile: Profile) -> Iterator[Finding]:
    """Yield findings for valid keys that have no effect on a main route with a custom provider."""
    if profile.routes[MAIN].provider != providers.CUSTOM:
        return
    yield from _check_request_timeout(profile)
    yield from _check_key_env(profile)
    yield from _check_unmatched_entries(profile)


def _check_request_timeout(profile: Profile) -> Iterator[Finding]:
    settings = profile.settings
    entry = endpoints.resolve_main_endpoint(settings).entry
    section = entry.path if entry else ("providers", settings.get_model_field("provider").text)
    timeout = settings.get_value(*section, "request_timeout_seconds")
    if timeout and section != ("providers", providers.CUSTOM):
        effective_key = keypath.format_key_path(
            ("providers", providers.CUSTOM, "request_timeout_seconds")
        )
        yield build_warning(
            FindingCode.KEY_INERT,
            f"{timeout.source} has no effect on the main agent. Use {effective_key}.",
            build_fix(Operation.CONFIG_SET, effective_key, timeout.text, profile=profile.name),
        )


def _check_key_env(profile: Profile) -> Iterator[Finding]:
    variable = profile.settings.get_model_field("key_env")
    if variable and profile.rules.is_legacy and not profile.settings.get_model_field("api_key"):
        message = "model.key_env is ignored for a custom URL. Use model.api_key: ${VARIABLE}."
        reference = f"${{{variable.text}}}"
        repair = Repair(
            values_to_set={("model", "api_key"): reference}, paths_to_remove=(("model", "key_env"),)
        )
        yield build_warning(FindingCode.KEY_INERT, message, build_repair_fix(profile.name), repair)


def _check_unmatched_entries(profile: Profile) -> Iterator[Finding]:
    settings = profile.settings
    route = profile.routes[MAIN]
    for entry in settings.entries:
        has_tuning = (
            settings.get_value(*entry.path, "extra_body").mapping and entry.model == route.model
        )
        is_in_use = any(entry.url == other.base_url for other in profile.routes.values())
        if not has_tuning or is_in_use or entry.path in MANAGED_ENTRIES.values():
            continue
        if urls.is_same_server(entry.url, route.base_url):
            yield build_note(
                FindingCode.ENTRY_UNMATCHED,
                f"{keypath.format_key_path(entry.path)} is not applied: Hermes compares URLs as text, "
                f"and its URL is not {secrets.mask_text(route.base_url)}.",
                build_fix(Operation.CONFIG_EDIT, profile=profile.name),
            )
