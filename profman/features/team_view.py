"""The targets of a plugin backend, as `show` and `delegate show` return them."""

from dataclasses import dataclass, replace

from profman.checks.team import attribute_to_parent, report_missing_target
from profman.findings import Finding, ProfmanError
from profman.formats.keypath import format_key_path
from profman.formats.secrettext import is_distinctive
from profman.hermes import delegation, secrets
from profman.hermes.route import MAIN, Route
from profman.profile import Profile
from profman.store.root import Root


@dataclass
class DelegationTarget:
    """A profile, or an option of `model_map`, that the model can select for a task."""

    name: str
    description: str
    default: bool
    """Whether a task that selects no target runs on this one."""
    model: str = ""
    """Empty, like `provider` and `base_url`, for a profile that is missing or unreadable."""
    provider: str = ""
    base_url: str = ""


def list_delegation_targets(
    root: Root, profile: Profile
) -> tuple[list[DelegationTarget], list[Finding]]:
    """Return the targets of `profile`, and an error for each one that cannot be read."""
    settings = profile.settings
    default = settings.get_value(*delegation.get_default_path(settings)).text
    targets = []
    findings = []
    for entry in delegation.list_active_entries(settings):
        description = secrets.mask_secrets(entry.description, (), profile.stored_secrets)
        target = DelegationTarget(entry.name, description, default=entry.name == default)
        name = entry.name.lower()
        route = None
        if not delegation.has_team(settings):
            alias = delegation.find_option_alias(settings, settings.get_value(*entry.path).value)
            route = profile.routes.get(format_key_path(alias or entry.path))
        elif not root.has_profile(name):
            findings.append(report_missing_target(profile, name, root.has_profile))
        else:
            try:
                route = root.read_profile(name).routes[MAIN]
            except ProfmanError as failure:
                findings += [
                    attribute_to_parent(finding, profile.name, name) for finding in failure.findings
                ]
        targets.append(_add_route(target, route) if route else target)
    return targets, findings


def _add_route(target: DelegationTarget, route: Route) -> DelegationTarget:
    credentials = (credential.value for credential in route.credentials)
    known_secrets = list(filter(is_distinctive, credentials))
    base_url = secrets.mask_secrets(route.base_url, (), known_secrets)
    return replace(target, model=route.model, provider=route.provider, base_url=base_url)
