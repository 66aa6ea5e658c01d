"""Check for fallbacks and auxiliary tasks that Hermes would skip or send to a hosted provider."""

from collections.abc import Iterator
from dataclasses import replace

from profman.checks.local_only import check_local_only
from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, Repair, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.formats.text import find_close_matches
from profman.hermes import auxiliary_tasks, resolve, slots
from profman.hermes.providers import CUSTOM, is_usable_key
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.hermes.settings import Settings
from profman.profile import Profile

_VISION_PROVIDERS = {"OPENROUTER_API_KEY": "openrouter", "DEEPINFRA_API_KEY": "deepinfra"}
"""The providers that Hermes tries for images after the main one, by their key's variable."""


def check_secondary_slots(profile: Profile) -> Iterator[Finding]:
    settings = profile.settings
    sections = [
        *slots.list_fallback_sections(settings, MAIN),
        *slots.list_fallback_sections(settings, DELEGATE),
    ]
    for section in sections:
        entry = settings.get_value(*section)
        is_configured = (
            any(entry.mapping.values()) if isinstance(entry.value, dict) else entry.value
        )
        if is_configured and not slots.is_complete_fallback(settings, section):
            yield _report_unused_section(
                profile, section, "a fallback requires both a provider and a model"
            )
    for route in profile.routes.values():
        if route.slot.role == "fallback":
            yield from _check_fallback(profile, route)
    tasks = [route for route in profile.routes.values() if route.slot.role == "auxiliary"]
    unknown = [route for route in tasks if not profile.rules.keys.lookup_key(route.slot.section)]
    # Where no Hermes is found, `aux set` moves the tasks of every version together.
    if len(tasks) - len(unknown) < len(auxiliary_tasks.list_text_tasks(profile.rules)):
        for route in unknown:
            yield _report_unknown_task(profile, route.slot.section)
    if settings.local_only:
        yield from check_local_only(profile)
    else:
        yield from _check_hosted_provider_keys(profile)


def _report_unused_section(
    profile: Profile, section: KeyPath, reason: str, fix: str = ""
) -> Finding:
    message = f"Hermes never uses {keypath.format_key_path(section)}: {reason}."
    return build_warning(
        FindingCode.SLOT_UNUSED,
        message,
        fix or build_fix(Operation.CONFIG_EDIT, profile=profile.name),
    )


def is_route_used(profile: Profile, route: Route) -> bool:
    """Return False if `route` is a fallback that Hermes would never use."""
    return route.slot.role != "fallback" or not any(_check_fallback(profile, route))


def _check_fallback(profile: Profile, route: Route) -> Iterator[Finding]:
    section = route.slot.section
    provider_name = profile.settings.get_value(*section, "provider").text.lower()
    is_alias = (
        provider_name != CUSTOM
        and profile.rules.providers.get_canonical_name(provider_name) == CUSTOM
    )
    accepts_alias = not profile.rules.is_legacy
    if is_alias and not (accepts_alias or profile.settings.find_entry_by_name(provider_name)):
        reason = f"for a fallback, the provider must be custom, not {provider_name}"
        finding = _report_unused_section(profile, section, reason, build_repair_fix(profile.name))
        yield replace(finding, repair=Repair(values_to_set={(*section, "provider"): CUSTOM}))
    elif reason := find_unused_reason(profile.settings, route):
        fix = "Choose another model, or specify another server through an entry of providers."
        yield _report_unused_section(profile, section, reason, fix).with_location(
            profile.name, route.slot
        )


def find_unused_reason(settings: Settings, fallback: Route) -> str:
    """Return the reason why Hermes would skip `fallback` as a duplicate of its owner, or ""."""
    owner = resolve.resolve_slot_route(settings, fallback.slot.owner)
    primary = owner or resolve.resolve_main_route(settings)
    provider_name = settings.get_value(*fallback.slot.section, "provider").text.lower()
    has_same_provider = provider_name == primary.provider and settings.rules.is_legacy
    has_same_server = fallback.base_url == primary.base_url or has_same_provider
    if fallback.model == primary.model and has_same_server:
        return f"the fallback duplicates the {primary.slot} model, with the same provider or URL"
    return ""


def _report_unknown_task(profile: Profile, section: KeyPath) -> Finding:
    tasks = profile.rules.keys.children["auxiliary"].children
    name = str(section[-1])
    suggestions = [task for task in tasks if name in task] or find_close_matches(name, tasks)
    reason = "there is no such task, unless a plugin adds it"
    fix = f"Rename the task to {suggestions[0]}." if suggestions else ""
    return _report_unused_section(profile, section, reason, fix)


def _check_hosted_provider_keys(profile: Profile) -> Iterator[Finding]:
    """Yield a warning if an API key in `.env` could send a local profile's data to its provider.

    If the main provider fails, an auxiliary task with no provider uses any that has an API key.
    """
    settings = profile.settings
    main = profile.routes[MAIN]
    if settings.standalone or not urls.is_private(main.base_url):
        return
    if any(route.is_hosted for route in profile.routes.values()):
        return
    unpinned_tasks = set(auxiliary_tasks.list_unpinned_tasks(settings))
    if {"compression", "title_generation"} & unpinned_tasks:
        yield from _check_text_task_keys(profile)
    elif "vision" in unpinned_tasks:
        yield from _check_vision_keys(profile)


def _check_vision_keys(profile: Profile) -> Iterator[Finding]:
    for variable, provider in _VISION_PROVIDERS.items():
        if _has_unused_key(profile, variable):
            message = (
                f"{variable} is in .env, so if the local model has no vision support, "
                f"Hermes sends images to {provider}."
            )
            yield _report_hosted_tasks(profile, message)
            return


def _check_text_task_keys(profile: Profile) -> Iterator[Finding]:
    # OpenRouter also takes OpenAI's variable, so a provider's first variable is tried first.
    variables = sorted(
        (rank, name, variable)
        for name, provider in profile.rules.providers.items()
        if name != "lmstudio"
        for rank, variable in enumerate(provider.key_variables)
    )
    for _, name, variable in variables:
        if _has_unused_key(profile, variable):
            message = (
                f"{variable} is in .env, so if the local model fails, Hermes may send the "
                f"conversation to {name} for auxiliary tasks such as compression."
            )
            yield _report_hosted_tasks(profile, message)
            return


def _has_unused_key(profile: Profile, variable: str) -> bool:
    """Return whether `variable` in `.env` contains an API key that no slot of `profile` sends."""
    key = profile.dotenv.get(variable, "")
    return is_usable_key(key) and all(route.api_key != key for route in profile.routes.values())


def _report_hosted_tasks(profile: Profile, message: str) -> Finding:
    fix = build_fix(Operation.ROUTE_SET, profile=profile.name, local_only=True)
    finding = build_warning(FindingCode.SIDE_TASKS_HOSTED, message, fix)
    return finding.with_subject("auxiliary tasks")
