"""`show` and `load`: the resolved settings of a profile and the route of each slot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from profman.checks.compression import check_compression
from profman.checks.delegation import check_delegation_backend
from profman.checks.duplicates import check_duplicates
from profman.checks.routes import check_routes
from profman.checks.team import is_target_finding
from profman.facts import parse_context_length_suffix
from profman.features.team_view import DelegationTarget, list_delegation_targets
from profman.findings import Report
from profman.formats import keypath, secrettext
from profman.hermes import compression, delegation, layout, prompt, secrets, toolsets
from profman.hermes.route import DELEGATE, MAIN, Role, Route, Slot
from profman.pipeline.context import Context, Options, feature
from profman.pipeline.prompt_prefix import measure_prompt
from profman.profile import Profile

DELEGATE_FALLBACK_PREFIX = "delegation.fallback_providers"
"""The start of the slot name of each fallback of the delegate."""


@dataclass
class RouteView:
    """The resolved route of one slot. `sources` maps each setting to where it is defined."""

    model: str
    provider: str
    base_url: str
    check_url: str
    api_key: str
    api_mode: str
    request: dict[str, Any]
    """The fields that each request carries besides model, messages and tools."""
    one_shot_request: dict[str, Any]
    """The request fields under `hermes -z`."""
    context: int | None
    compress_at: int | None
    """The prompt size at which Hermes compresses, or `None` if it does not or that is unknown."""
    timeout: float
    """The idle timeout of one attempt at a model request, in seconds. Hermes retries after it."""
    max_turns: int | None
    sources: dict[str, str]


@dataclass(kw_only=True)
class Shown(Report):
    """The resolved settings of a profile, with its routes by slot."""

    name: str
    path: str
    runtime: str
    hermes: str
    """A description of the Hermes version whose rules apply."""
    preset: str
    persona: str
    delegate_to: str
    delegation_backend: str
    """The value of `delegation.backend`, or an empty string for the built-in backend."""
    delegation_targets: list[DelegationTarget]
    toolsets: dict[str, int | None]
    """The number of tokens that each toolset adds to a request, or `None` if unknown."""
    prompt_tokens: int
    routes: dict[str, RouteView]


@feature
def load_profile(context: Context, name: str) -> Profile:
    """Read a profile.

    Args:
        name: The profile name.

    Returns:
        A snapshot of the profile, with its `config`, `persona` and `routes`.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `link-broken` if one of its
            files is a dangling link.
    """
    return context.root.read_profile(name).copy_detached()


@feature
def show_profile(context: Context, name: str, *, reveal: bool = False) -> Shown:
    """Return the resolved route of each slot of a profile, and the source of each value.

    Args:
        name: The profile name.
        reveal: Whether to return API keys and other secrets unmasked.

    Returns:
        The profile's settings and routes. Errors in a route are reported as warnings.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed.
    """
    profile = context.root.read_profile(name)
    state = profile.state
    settings = profile.settings
    toolset_names = [
        *toolsets.list_enabled_toolsets(settings),
        *toolsets.list_enabled_mcp_servers(settings),
    ]
    persona = profile.lossy_persona
    prompt_assets = measure_prompt(profile)
    routes = {
        slot: _build_route_view(profile, route, reveal) for slot, route in profile.routes.items()
    }
    targets, target_findings = list_delegation_targets(context.root, profile)
    findings = [
        *check_duplicates(profile),
        *check_routes(profile),
        *check_compression(profile),
        *check_delegation_backend(profile),
        *target_findings,
    ]
    return Shown(
        findings=[finding.downgrade_to_warning() for finding in findings],
        name=profile.name,
        path=str(profile.path),
        runtime=state.runtime,
        hermes=profile.rules.description,
        toolsets=prompt.estimate_toolset_tokens(settings, toolset_names),
        prompt_tokens=sum(
            prompt.estimate_prompt_parts(
                settings, profile.routes[MAIN], persona, prompt_assets
            ).values()
        ),
        preset=state.preset,
        persona=state.persona or ("own text" if profile.contents[layout.SOUL] else ""),
        delegate_to=state.delegate_to,
        delegation_backend=delegation.get_backend(settings),
        delegation_targets=targets,
        routes=routes,
    )


def _build_route_view(profile: Profile, route: Route, reveal: bool) -> RouteView:
    credentials = (credential.value for credential in route.credentials)
    known_secrets = [*filter(secrettext.is_distinctive, credentials), *profile.stored_secrets]
    is_derived = route.model in profile.state.derived_from
    derived_length = parse_context_length_suffix(route.model) if is_derived else None
    threshold = compression.compute_threshold(profile.settings, route, derived_length)
    sources = route.sources | {"compress_at": threshold.source}

    def mask_value(value: Any) -> Any:
        return (
            keypath.copy_data(value) if reveal else secrets.mask_secrets(value, (), known_secrets)
        )

    return RouteView(
        model=route.model,
        provider=route.provider,
        base_url=mask_value(route.base_url),
        check_url=mask_value(route.check_url),
        api_key=secrets.MASK if route.has_key and not reveal else route.api_key,
        api_mode=route.api_mode,
        request=mask_value(route.body),
        one_shot_request=mask_value(route.one_shot_body),
        context=route.context,
        compress_at=threshold.value,
        timeout=route.timeout,
        max_turns=route.max_turns,
        sources={name: str(source) for name, source in sources.items() if source},
    )


def show_role(options: Options, name: str, role: Role) -> Shown:
    """Return the result of `show_profile`, restricted to the slots that have `role`."""
    return _show_slots(options, name, lambda slot: slot.role == role)


def show_fallbacks(options: Options, name: str, owner: Slot) -> Shown:
    """Return the result of `show_profile`, restricted to the fallbacks of `owner`."""
    return _show_slots(options, name, lambda slot: slot.is_fallback_of(owner))


def _show_slots(options: Options, name: str, is_selected: Callable[[Slot], bool]) -> Shown:
    shown = show_profile(options, name)
    routes = load_profile(options, name).routes.values()
    slots = [route.slot for route in routes if is_selected(route.slot)]
    shown.routes = {slot: shown.routes[slot] for slot in slots}
    shown.findings = [finding for finding in shown.findings if finding.slot in slots]
    return shown


def show_delegation(options: Options, name: str, *, reveal: bool = False) -> Shown:
    """Return the result of `show_profile`, restricted to the delegate, its fallbacks and targets."""
    shown = show_profile(options, name, reveal=reveal)
    shown.routes = {
        slot: route
        for slot, route in shown.routes.items()
        if slot == DELEGATE or slot.startswith(DELEGATE_FALLBACK_PREFIX)
    }
    option_prefix = keypath.format_key_path(delegation.MODEL_MAP_OPTIONS)
    shown.findings = [
        finding
        for finding in shown.findings
        if finding.slot == DELEGATE
        or finding.slot.startswith((option_prefix, DELEGATE_FALLBACK_PREFIX))
        or is_target_finding(finding)
    ]
    return shown
