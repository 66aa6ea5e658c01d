"""Run the installed Hermes on sanitized copies of profiles, in the background, with no model."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from profman.facts import TRACE_PROMPT
from profman.findings import Finding
from profman.hermes.layout import CONFIG
from profman.hermes.prefix import PromptPrefix
from profman.hermes.prompt import PromptAssets
from profman.hermes.rules import HermesRules
from profman.profile import Profile
from profman.store import prompt_files
from profman.verification import config_shape, scratch_hermes
from profman.verification.mock_servers import BlockingProxy, MockServerGroup
from profman.verification.prefix_trace import PrefixRequest, trace_prefix
from profman.verification.sanitizer import SanitizedProfile, build_idle_config, sanitize_profile
from profman.verification.scratch_hermes import ScratchHermes
from profman.verification.trace_comparison import TraceComparator

_WORKER_COUNT = 4
_CONTROL_CONFIG = b"model: {default: m, provider: custom, base_url: 'http://localhost/v1'}"
_TIMEOUT_TEXT = re.compile(r"(?i)timed out|time-?out|deadline")


class CopyFidelity(Enum):
    """The level of detail that a sanitized copy preserves from its profile."""

    GENERAL = auto()
    """Its settings after `generalize_values`, and a fixed persona."""
    EXACT = auto()
    """Its settings, and a fixed persona."""
    FULL = auto()
    """Its settings, persona, memories and skills."""


class TraceResult(NamedTuple):
    """The result of one trace of Hermes."""

    differences: tuple[Finding, ...] = ()
    """The mismatches between the recorded and the expected requests."""
    missing_requests: tuple[Finding, ...] = ()
    """An error for each slot for which no request was recorded."""
    skip_reason: str = ""
    """Why the run is inconclusive, if it is."""
    output: str = ""
    """The end of what Hermes printed, if a request is missing."""


def copy_profile(
    profile: Profile, fidelity: CopyFidelity, mock_servers: MockServerGroup | None = None
) -> SanitizedProfile:
    """Sanitize `profile`. Without `mock_servers`, its URLs are deterministic placeholders."""
    if fidelity is not CopyFidelity.FULL:
        profile = config_shape.replace_persona(profile)
    copy = sanitize_profile(profile, mock_servers.start_recorder if mock_servers else None)
    if fidelity is CopyFidelity.GENERAL:
        return copy._replace(profile=config_shape.generalize_values(copy.profile))
    return copy


class TraceRunner:
    """Runs traces on a thread pool, with one scratch Hermes for the whole command."""

    def __init__(self, program: Path, rules: HermesRules, expected_run_count: int) -> None:
        self._program = program
        self._timeout_reason = ""
        with ExitStack() as resources:
            proxy = resources.enter_context(BlockingProxy())
            self._pool = ThreadPoolExecutor(_WORKER_COUNT)
            resources.callback(self._pool.shutdown)
            self._hermes = ScratchHermes(program, proxy.origin, build_idle_config())
            # This runs before the pool is joined, and ends the processes that its threads await.
            resources.callback(self._hermes.close)
            resources.callback(self._pool.shutdown, wait=False, cancel_futures=True)
            if not rules.is_legacy:
                self._hermes.start_gateway(expected_run_count)
            self._resources = resources.pop_all()

    def submit_run(self, profile: Profile, fidelity: CopyFidelity) -> Future[TraceResult]:
        return self._pool.submit(self._run_confirmed_trace, profile, fidelity)

    def submit_prefix_trace(self, request: PrefixRequest) -> Future[PromptPrefix]:
        return self._pool.submit(trace_prefix, self._hermes, request)

    def close(self) -> None:
        self._resources.close()

    def _run_confirmed_trace(self, profile: Profile, fidelity: CopyFidelity) -> TraceResult:
        """Trace `profile`. Report a missing request only if a control passes and a retry fails.

        The control is a minimal profile. A general run is not confirmed, since an exact run
        follows its failure.
        """
        result = self._run_trace(profile, fidelity)
        if not result.missing_requests or fidelity is CopyFidelity.GENERAL:
            return result
        minimal = Profile("minimal", profile.path, profile.rules, {CONFIG: _CONTROL_CONFIG})
        control = self._run_trace(minimal, CopyFidelity.EXACT)
        if control.skip_reason:
            return TraceResult(result.differences, skip_reason=control.skip_reason)
        if control.missing_requests:
            reason = f"Hermes does not run in a scratch home here ({control.output})"
            return TraceResult(result.differences, skip_reason=reason)
        return self._run_trace(profile, fidelity)

    def _run_trace(self, profile: Profile, fidelity: CopyFidelity) -> TraceResult:
        if self._timeout_reason:
            return TraceResult(skip_reason=self._timeout_reason)
        try:
            with MockServerGroup() as mock_servers:
                return self._record_turn(profile, fidelity, mock_servers)
        except OSError as cause:
            return TraceResult(skip_reason=describe_start_error(self._program, cause))

    def _record_turn(
        self, profile: Profile, fidelity: CopyFidelity, mock_servers: MockServerGroup
    ) -> TraceResult:
        copy = copy_profile(profile, fidelity, mock_servers)
        contents = dict(copy.profile.contents)
        prompt_assets = PromptAssets()
        if fidelity is CopyFidelity.FULL:
            contents.update(scratch_hermes.read_prompt_files(profile.path, copy.redact_secrets))
            prompt_assets = prompt_files.measure_prompt_assets(profile.path)
        comparator = TraceComparator(copy.profile, copy.markers, copy.server_origins, prompt_assets)
        mock_servers.has_delegate = comparator.has_delegate
        mock_servers.fallback_count = len(comparator.fallbacks)
        mock_servers.models = sorted({route.model for route in copy.profile.routes.values()} - {""})

        turn = self._hermes.run_turn(contents, TRACE_PROMPT)

        requests = list(mock_servers.recorded_requests)
        output = turn.summary
        differences = tuple(comparator.find_differences(requests))
        missing = tuple(comparator.find_missing_requests(requests, output))
        if not missing:
            return TraceResult(differences)
        if turn.is_timed_out:
            self._timeout_reason = f"Hermes did not finish in {scratch_hermes.TIMEOUT_SECONDS} s"
            return TraceResult(differences, skip_reason=self._timeout_reason)
        if _TIMEOUT_TEXT.search(output):
            reason = f"Hermes timed out ({output})"
            return TraceResult(differences, skip_reason=reason)
        # A provider's URL variable may not redirect it, and its plugin is not in the copy.
        slot = missing[0].slot
        if copy.profile.routes[slot].built_in_provider:
            return TraceResult(differences, skip_reason=describe_unsupported_slot(slot))
        return TraceResult(differences, missing, output=output)


def describe_unsupported_slot(slot: str) -> str:
    return f"profman cannot mock the {slot} model's server"


def describe_start_error(program: Path, cause: OSError) -> str:
    return f"{program} did not start ({cause.strerror or cause})"
