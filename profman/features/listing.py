"""`list`: summarize each profile in one row."""

from dataclasses import dataclass, replace

from profman.checks.tuning import list_lost_fields
from profman.findings import ProfmanError, Report
from profman.formats import yamlsections
from profman.hermes import delegation, resolve, secrets
from profman.hermes.layout import CONFIG
from profman.pipeline.context import Context, feature
from profman.profile import Profile
from profman.store import descriptions

_ROUTE_SECTIONS = {
    "model",
    "provider",
    "base_url",
    "api_base",
    "providers",
    "custom_providers",
    "delegation",
    "model_aliases",
    "local_runtime",
}


@dataclass
class ProfileRow:
    """The summary of one profile. Fields that could not be read are empty."""

    name: str
    active: bool
    runtime: str = ""
    model: str = ""
    provider: str = ""
    base_url: str = ""
    preset: str = ""
    delegate: str = ""
    tuning_lost: bool = False
    """Whether another program changed the model after the preset was applied."""
    display_name: str = ""
    """The name that Hermes shows for the profile, if one is set."""


@dataclass(kw_only=True)
class Profiles(Report):
    """The profiles under the root."""

    profiles: list[ProfileRow]


@feature
def list_profiles(context: Context) -> Profiles:
    """List the profiles under the root.

    Returns:
        One row for each profile. A profile that cannot be read also has a warning.

    Raises:
        ProfmanError: `disk-error` if the root cannot be read.
    """
    result = Profiles(profiles=[])
    active = context.root.resolve_active_profile()
    for name in context.root.list_profile_names():
        row = ProfileRow(name, name == active)
        row.display_name = descriptions.read_display_name(context.root.get_profile_directory(name))
        result.profiles.append(row)
        try:
            profile = _keep_route_sections(context.root.read_profile(name))
            route = resolve.resolve_main_route(profile.settings)
            state = profile.state
            row.runtime = state.runtime
            row.preset = state.preset
            row.tuning_lost = bool(list_lost_fields(profile.settings, route))
            row.model = route.model
            row.provider = route.provider
            row.base_url = secrets.mask_text(route.base_url)
            row.delegate = _format_delegate(profile)
        except ProfmanError as failure:
            result.findings += [
                finding.with_location(name).downgrade_to_warning() for finding in failure.findings
            ]
    return result


def _format_delegate(profile: Profile) -> str:
    """Return the names of the delegation targets, or else the delegate's source or model."""
    settings = profile.settings
    if delegation.uses_plugin_backend(settings):
        return ", ".join(entry.name for entry in delegation.list_active_entries(settings))
    return profile.state.delegate_to or settings.get_value("delegation", "model").text


def _keep_route_sections(profile: Profile) -> Profile:
    """Return a copy of `profile` whose config has only the sections that define routes."""
    text = yamlsections.filter_sections(profile.get_text(CONFIG), _ROUTE_SECTIONS)
    return replace(profile, contents={**profile.contents, CONFIG: text.encode()})
