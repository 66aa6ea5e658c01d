"""Find the endpoints that would send a local-only profile's data to a hosted service."""

from collections.abc import Callable, Container, Iterator

from profman.facts import is_cloud_name
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, Repair, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.formats.text import format_list
from profman.hermes import auxiliary_tasks, delegation
from profman.hermes.other_endpoints import classify_section, is_default_endpoint
from profman.hermes.route import Route
from profman.profile import Profile

_LOCAL_ENGINES = (
    *("builtin", "default", "holographic", "kittentts", "local", "local_command", "neutts"),
    *("none", "off", "openwakeword", "piper"),
)
"""The providers of speech and memory that run on this machine."""


def check_local_only(profile: Profile) -> Iterator[Finding]:
    """Yield an error for each hosted endpoint, and a warning for each that may be hosted."""
    settings = profile.settings
    for route in profile.endpoints.values():
        if route.slot.role != "other":
            finding = _check_destination(route)
        elif is_default_endpoint(settings, route):
            finding = None
        else:
            finding = _check_other_endpoint(route)
        if finding:
            yield finding.with_location(profile.name, route.slot)
    if settings.standalone:
        return
    if tasks := auxiliary_tasks.list_unpinned_tasks(settings):
        message = f"This profile is local-only, but Hermes may select any provider for {format_list(tasks)}."
        repair = Repair(
            values_to_set={
                ("auxiliary", task, "provider"): auxiliary_tasks.MAIN_PROVIDER for task in tasks
            }
        )
        yield build_error(FindingCode.NOT_LOCAL, message, build_repair_fix(profile.name), repair)


def check_delegation_targets(
    profile: Profile, read_profile: Callable[[str], Profile], ignored_names: Container[str] = ()
) -> Iterator[Finding]:
    """Yield an error for each hosted profile to which a local-only one delegates, at any depth."""
    if not profile.settings.local_only:
        return
    for parent, target in walk_teams(profile, read_profile):
        destination = find_hosted_route_destination(target)
        if not destination or target.name in ignored_names:
            continue
        intermediary = "" if parent is profile else f" through {parent.name}"
        message = (
            f"{profile.name} is local-only, but delegates{intermediary} to {target.name}, "
            f"which uses {destination}."
        )
        fix = f"Choose local models for {target.name}, or remove it from the team of {parent.name}."
        yield build_error(FindingCode.NOT_LOCAL, message, fix).with_location(profile.name)


def walk_teams(
    profile: Profile, read_profile: Callable[[str], Profile]
) -> Iterator[tuple[Profile, Profile]]:
    """Yield `(parent, target)` once for each other profile that a task of `profile` can reach."""
    visited_names = {profile.name}
    queue = [profile]
    while queue:
        parent = queue.pop(0)
        for name in delegation.list_target_profiles(parent.settings):
            if name in visited_names:
                continue
            visited_names.add(name)
            try:
                target = read_profile(name)
                target.routes  # noqa: B018 (raises if a file is invalid)
            except ProfmanError:
                continue  # Hermes cannot delegate to a missing or unreadable profile either
            queue.append(target)
            yield parent, target


def list_hosted_targets(profile: Profile, read_profile: Callable[[str], Profile]) -> list[str]:
    """Return the names of the hosted profiles that a task of `profile` can reach."""
    targets = (target for _, target in walk_teams(profile, read_profile))
    return [target.name for target in targets if find_hosted_route_destination(target)]


def find_hosted_route_destination(profile: Profile) -> str:
    """Return the first hosted service that a slot of `profile` sends to, or an empty string."""
    destinations = (find_hosted_destination(route) for route in profile.routes.values())
    return next(filter(None, destinations), "")


def find_hosted_destination(route: Route) -> str:
    """Return the hosted service that `route` sends to, or an empty string if it is local."""
    if is_cloud_name(route.model):
        return "Ollama's cloud"
    is_public = urls.parse_origin(route.base_url) and not urls.is_private(route.base_url)
    if is_public or route.is_hosted:
        return urls.format_origin(route.base_url) or route.provider
    return ""


def _check_destination(route: Route) -> Finding | None:
    destination = find_hosted_destination(route)
    return _report_destination(route, destination) if destination else None


def _check_other_endpoint(route: Route) -> Finding | None:
    kind = classify_section(route)
    if kind == "variable":
        return None  # a slot that uses the URL is checked itself
    is_provider_unknown = route.resolution_errors and not route.base_url
    if is_provider_unknown and (kind in ("media", "service") or not route.model):
        return _check_unknown_provider(route)
    if not route.get_source("base_url") and not route.get_source("provider"):
        # It is on the main model's server, which is checked as a slot.
        return _report_destination(route, "Ollama's cloud") if is_cloud_name(route.model) else None
    has_model_or_provider = route.model or route.get_source("provider")
    if kind == "service" and not has_model_or_provider and not route.is_hosted:
        return None
    finding = _check_destination(route)
    if finding and kind == "entry":
        return finding.downgrade_to_warning()
    return finding


def _check_unknown_provider(route: Route) -> Finding | None:
    if route.provider in _LOCAL_ENGINES:
        return None
    message = (
        f"This profile is local-only, but {route.get_source('provider')} is {route.provider}, "
        "which may be a hosted service."
    )
    return build_warning(
        FindingCode.NOT_LOCAL, message, "Verify that this provider runs on your own machine."
    )


def _report_destination(route: Route, destination: str) -> Finding:
    section = keypath.format_key_path(route.slot.section)
    message = f"This profile is local-only, but {section} sends requests to {destination}."
    command = build_fix(Operation.ROUTE_SET, profile=route.profile, local_only=False)
    fix = Fix(t"Choose a local model for that section, or allow hosted models: {command}")
    return build_error(FindingCode.NOT_LOCAL, message, fix)
