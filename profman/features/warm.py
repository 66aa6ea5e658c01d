"""`warm`: load each profile's model, and have it read the start of the next session's prompt."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from profman.checks.prompt_cache import check_title_requests
from profman.checks.reading_time import estimate_reading_seconds
from profman.facts import Reply
from profman.finding_codes import FindingCode
from profman.findings import (
    Finding,
    Interrupted,
    ProfmanError,
    Report,
    build_error,
    build_note,
    build_warning,
    create_error,
)
from profman.formats import urls
from profman.formats.text import format_duration, format_list
from profman.hermes import keep_alive, prompt
from profman.hermes.prefix import INTERFACES, Interface, PromptPrefix, has_unrecorded_messages
from profman.hermes.route import MAIN, Route
from profman.pipeline.context import Context, Names, PathLike, feature, to_name_list
from profman.pipeline.progress import report_countdown
from profman.pipeline.prompt_prefix import SessionPrefix, build_next_prefix
from profman.profile import Profile
from profman.servers.retention import Retention
lazy from profman.servers import warmup
lazy from profman.servers.probe_session import ProbeSession

_SHORT_RETENTION_SECONDS = 1800


@dataclass(kw_only=True)
class WarmedProfile:
    """One profile whose prompt prefix its server has read.

    Attributes:
        interface: The kind of session that has this prefix: "cli", "tui" or "oneshot".
        directory: The working directory of such a session.
        origin: Where the system prompt came from: "session", "rehearsal" or "persona".
        prompt_tokens: The server's count of the request's tokens, or else an estimate.
        seconds: The time that loading the model and reading the prefix took.
        cached_seconds: The time to the first token of a second request with the prefix.
        cached_tokens: The tokens of that request that the server reported as cached, or `None`.
        cached: Whether that request hit the cache, or `None` if this could not be told.
        idle_seconds: How long the server keeps the idle model, or `None` if that is unknown or
            `stays_loaded` is true.
        stays_loaded: Whether the server keeps the model until it stops.
    """

    name: str
    model: str
    interface: str
    directory: str
    origin: str
    prompt_tokens: int
    seconds: float
    cached_seconds: float
    cached_tokens: int | None
    cached: bool | None
    idle_seconds: float | None
    stays_loaded: bool


@dataclass(kw_only=True)
class Warmed(Report):
    """The result of `Profman.warm`. `prompt_tokens` and `seconds` are the sums over `profiles`."""

    profiles: list[WarmedProfile] = field(default_factory=list)

    @property
    def prompt_tokens(self) -> int:
        return sum(profile.prompt_tokens for profile in self.profiles)

    @property
    def seconds(self) -> float:
        return round(sum(profile.seconds for profile in self.profiles), 2)


@feature
def warm_profiles(
    context: Context,
    names: Names | None = None,
    *,
    directory: PathLike | None = None,
    interface: Interface | None = None,
) -> Warmed:
    """Load the main model of each profile, and have it read the start of the next session's prompt.

    No session is added, none of the profile's hooks runs, and no hosted model is called.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either. Defaults to the active
            profile.
        directory: The working directory of the next session. Defaults to the current one.
        interface: The kind of the next session: "cli", "tui" or "oneshot". Defaults to that of the
            profile's latest session, or else "cli".

    Returns:
        The measurements of each profile that was warmed. An error of one profile is returned as a
        finding, and does not stop the others.

    Raises:
        ProfmanError: `profile-missing` if a name or glob matches no profile; `value-invalid` for
            an invalid `directory` or `interface`; `usage` with `offline` or `dry_run`.
        Interrupted: On Ctrl-C. Its `partial` has the profiles that are done.
    """
    working_directory = Path(directory or ".").expanduser().resolve()
    _validate_arguments(context, working_directory, interface)
    selected = context.root.select_profiles(
        to_name_list(names or context.root.resolve_active_profile())
    )
    warmer = _ProfileWarmer(context, working_directory, interface, len(selected))
    try:
        for name in selected:
            warmer.warm_profile(name)
        warmer.check_loaded_models()
    except KeyboardInterrupt:
        raise Interrupted(warmer.result) from None
    return warmer.result


def _validate_arguments(context: Context, directory: Path, interface: str | None) -> None:
    if context.dry_run:
        raise create_error(FindingCode.USAGE, "Warming has no dry run.", "Omit dry_run.")
    if not directory.is_dir():
        fix = "Name the directory in which you start Hermes."
        raise create_error(FindingCode.VALUE_INVALID, f"{directory} is not a directory.", fix)
    if interface not in (None, *INTERFACES):
        message = f"interface must be one of {format_list(INTERFACES)}, not {interface!r}."
        raise create_error(FindingCode.VALUE_INVALID, message)


class _ProfileWarmer:
    """Warms profiles in order, and collects the measurements and findings in `result`."""

    def __init__(
        self, context: Context, directory: Path, interface: Interface | None, profile_count: int
    ) -> None:
        self.result = Warmed()
        self._context = context
        self._directory = directory
        self._interface = interface
        self._profile_count = profile_count
        self._sessions: list[ProbeSession] = []
        context.servers.unloads_probed_models = False

    def warm_profile(self, name: str) -> None:
        try:
            findings = self._run_warmup(self._context.root.read_profile(name))
        except ProfmanError as failure:
            findings = failure.findings
        self.result.findings += [finding.with_location(name) for finding in findings]

    def check_loaded_models(self) -> None:
        """Report each warmed model that the server unloaded for a later one."""
        for session, warmed in zip(self._sessions[:-1], self.result.profiles, strict=False):
            try:
                is_loaded = session.server.is_loaded(session.model)
            except ProfmanError:
                continue
            if is_loaded is False:
                warmed.cached = False
                message = f"The server unloaded {warmed.model} while another model was warmed."
                fix = "Warm only as many models as fit in memory together."
                finding = build_warning(FindingCode.MODELS_EVICT, message, fix)
                self.result.findings.append(finding.with_location(warmed.name))

    def _run_warmup(self, profile: Profile) -> list[Finding]:
        route = profile.routes[MAIN]
        if reason := self._get_skip_reason(route):
            message = f"The profile was not warmed: {reason}."
            return [build_warning(FindingCode.NOT_WARMED, message)]
        found = self._find_prefix(profile)
        start_time = time.monotonic()
        session = ProbeSession(self._context.servers, route)
        first_reply, cold_seconds = self._read_prefix(session, found.prefix)
        seconds = time.monotonic() - start_time
        self._context.progress(f"Testing the cache of {route.model}")
        repeated_reply = warmup.send_prefix(session, found.prefix, "Thanks")
        session.server.apply_keep_alive(route)
        retention = session.server.fetch_retention(route)
        stays_loaded = retention.seconds == math.inf
        warmed = WarmedProfile(
            name=profile.name,
            model=route.model,
            interface=found.interface,
            directory=str(self._directory),
            origin=found.origin,
            prompt_tokens=first_reply.prompt_tokens or prompt.estimate_prefix_tokens(found.prefix),
            seconds=round(seconds, 2),
            cached_seconds=round(repeated_reply.first_token_seconds, 2),
            cached_tokens=repeated_reply.cached_tokens,
            cached=warmup.detect_cache_hit(first_reply, repeated_reply, cold_seconds),
            idle_seconds=None
            if stays_loaded or not retention.seconds
            else round(retention.seconds),
            stays_loaded=stays_loaded,
        )
        self.result.profiles.append(warmed)
        self._sessions.append(session)
        findings = [
            *_check_prefix(profile, found.prefix, warmed),
            *_check_retention(route, retention),
        ]
        if session.model.traits.caches_one_prompt and found.interface != "oneshot":
            findings += check_title_requests(profile)
        return findings

    def _get_skip_reason(self, route: Route) -> str:
        """Return why `route` gets no request, or an empty string. Raises if it has no model."""
        if not route.model:
            fix = route.build_fix(model="MODEL", base_url="URL")
            raise create_error(FindingCode.MODEL_UNSET, "The profile names no model.", fix)
        if route.is_hosted:
            return f"{route.model} is a hosted model"
        if route.probe_skip_reason:
            return route.probe_skip_reason
        servers = self._context.servers
        server = servers.get_server(route)
        model = servers.get_model(route)
        if server.may_charge(route, model):
            return f"a request to {route.model} may cost money"
        for session in self._sessions:
            is_same_server = urls.is_same_server(session.route.check_url, route.check_url)
            is_same_model = (session.model.weights or session.model.name) == (
                model.weights or model.name
            )
            if model.traits.caches_one_prompt and is_same_server and is_same_model:
                return (
                    f"this server caches one prompt for {route.model}, "
                    f"which is now that of {session.route.profile}"
                )
        return ""

    def _find_prefix(self, profile: Profile) -> SessionPrefix:
        if profile.settings.standalone:
            messages = [{"role": "system", "content": profile.persona.strip()}]
            prefix = PromptPrefix(messages if profile.persona.strip() else [], [])
            return SessionPrefix(prefix, "oneshot", "persona")
        return build_next_prefix(
            self._context,
            profile,
            self._directory,
            interface=self._interface,
            expected_run_count=self._profile_count,
        )

    def _read_prefix(
        self, session: ProbeSession, prefix: PromptPrefix
    ) -> tuple[Reply, float | None]:
        """Send `prefix` with a countdown. Return the reply and the predicted seconds, if any."""
        token_count = prompt.estimate_prefix_tokens(prefix)
        cold_seconds = None
        if sample := warmup.measure_rates(session):
            cold_seconds = estimate_reading_seconds(sample.rates, sample.gpu_share, token_count)
        stage = f"Reading about {token_count:,} tokens for {session.route.profile}"
        with report_countdown(self._context.progress, stage, cold_seconds):
            return warmup.send_prefix(session, prefix, "Hello"), cold_seconds


def _check_prefix(
    profile: Profile, prefix: PromptPrefix, warmed: WarmedProfile
) -> Iterator[Finding]:
    if warmed.cached is False:
        message = (
            "The server did not reuse the prompt: a second request took "
            f"{format_duration(warmed.cached_seconds)}. Only the model's load was saved."
        )
        yield build_error(FindingCode.CACHE_LOST, message, "Enable the server's prefix caching.")
    if prefix.omitted:
        message = (
            f"The prompt may lack the part that comes from {format_list(prefix.omitted)}, "
            "which profman does not run. The server reads again from the first difference."
        )
        fix = "Have one chat in this directory, so that Hermes records the complete prompt."
        if has_unrecorded_messages(profile.settings):
            fix = ""
        yield build_warning(FindingCode.PREFIX_INCOMPLETE, message, fix)


def _check_retention(route: Route, retention: Retention) -> Iterator[Finding]:
    """Yield a note with the way to keep the model longer, unless it stays or the user chose."""
    is_short = (retention.seconds or 0) < _SHORT_RETENTION_SECONDS
    if not is_short or keep_alive.get_keep_alive(route):
        return
    fix = retention.advice
    if retention.is_extendable_by_request:
        fix = route.build_fix(keep_alive=keep_alive.SUGGESTED_DURATION)
    if fix:
        message = "The cached prompt is lost when the server unloads the idle model."
        yield build_note(FindingCode.CACHE_LOST, message, fix)
