"""Verify profiles against the installed Hermes, with a new trace or a cached result."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_note, build_warning, create_error, filter_errors
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_list
from profman.hermes.prefix import PromptPrefix
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import MAIN
from profman.profile import Profile
from profman.store.installation import Installation
from profman.verification.config_shape import compute_shape, generalize_values
from profman.verification.prefix_trace import PrefixRequest
from profman.verification.scratch_directory import remove_abandoned_directories
from profman.verification.trace_cache import TraceCache
from profman.verification.trace_comparison import TraceComparator
from profman.verification.trace_runner import (
    CopyFidelity,
    TraceResult,
    TraceRunner,
    copy_profile,
    describe_start_error,
    describe_unsupported_slot,
)


@dataclass
class VerificationReport:
    """The findings of a verification, and one line for each profile that passed."""

    findings: list[Finding] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)


class _TraceSubject:
    """A profile to verify, with its traceable slots and its config shapes."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        copy = copy_profile(profile, CopyFidelity.EXACT)
        comparator = TraceComparator(
            copy.profile, copy.markers, copy.server_origins, PromptAssets()
        )
        self.is_supported = comparator.can_trace(copy.profile.routes[MAIN])
        self.slots = [route.slot for route in comparator.traced_routes]
        omitted_slots = [slot for slot in profile.routes if slot not in self.slots]
        self.omitted = [*copy.disabled_features, *omitted_slots]
        self.exact_shape = compute_shape(copy.profile)
        self.general_shape = compute_shape(generalize_values(copy.profile))


class HermesVerifier:
    """Verifies profiles for one command. Hermes starts on the first cache miss; `close` stops it."""

    def __init__(self, hermes: Installation) -> None:
        self._hermes = hermes
        self._runner: TraceRunner | None = None
        self._general_runs: dict[str, Future[TraceResult]] = {}
        self._subjects: dict[str, _TraceSubject] = {}
        remove_abandoned_directories()

    @property
    def is_running(self) -> bool:
        return self._runner is not None

    @cached_property
    def _cache(self) -> TraceCache:
        return TraceCache(self._hermes.build_id)

    def start_runs(self, profiles: Sequence[Profile], spare_run_count: int = 0) -> None:
        """Start tracing the uncached shapes of `profiles` in the background.

        `spare_run_count` further runs will need no setup in the gateway.
        """
        self._start_general_runs(self._get_subjects(profiles), spare_run_count)

    def verify_routes(
        self, profiles: Sequence[Profile], prefetch: Sequence[Profile] = ()
    ) -> VerificationReport:
        """Trace `profiles` for a save, or use the cache. `prefetch` only fills the cache."""
        subjects = self._get_subjects(profiles)
        prefetched = self._get_subjects(prefetch)
        cached_counts = [self._get_cached_warning_count(subject) for subject in subjects]
        self._start_general_runs([*subjects, *prefetched])
        report = VerificationReport()
        for subject, warning_count in zip(subjects, cached_counts, strict=True):
            outcome = "miss" if warning_count is None else "hit"
            logging.getLogger(__name__).debug(
                "Trace cache %s for profile %s", outcome, subject.profile.name
            )
            if warning_count is None:
                result = self._resolve_run(subject, has_failed=bool(filter_errors(report.findings)))
                _add_result(report, subject, result)
            else:
                _add_cached_result(report, subject, warning_count)
        for subject in prefetched:
            if run := self._general_runs.get(subject.general_shape):
                self._cache_passing_result(subject.general_shape, run.result())
        return report

    def verify_profiles(self, profiles: Sequence[Profile]) -> VerificationReport:
        """Trace `profiles` with their persona, memories and skills, bypassing the cache."""
        subjects = self._get_subjects(profiles)
        runs = [self._submit_run(subject, CopyFidelity.FULL, len(subjects)) for subject in subjects]
        report = VerificationReport()
        for subject, run in zip(subjects, runs, strict=True):
            result = run.result()
            if result.differences or result.missing_requests:
                self._cache.remove_pass(subject.general_shape)
                self._cache.remove_pass(subject.exact_shape)
            _add_result(report, subject, result)
        return report

    def trace_prefix(self, request: PrefixRequest, expected_run_count: int) -> PromptPrefix:
        """Return the prefix that Hermes sends for `request`, or raise `not-checked` with the cause.

        `expected_run_count` is the number of traces that this command may need.
        """
        program = self._hermes.program
        (subject,) = self._get_subjects([request.profile])
        reason = self._get_skip_reason(subject)
        if program and not reason:
            try:
                runner = self._get_runner(program, expected_run_count)
                return runner.submit_prefix_trace(request).result()
            except OSError as cause:
                reason = describe_start_error(program, cause)
        raise create_error(FindingCode.NOT_CHECKED, f"Hermes's prompt is unknown: {reason}.")

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _get_runner(self, program: Path, expected_run_count: int) -> TraceRunner:
        if not self._runner:
            self._runner = TraceRunner(program, self._hermes.rules, expected_run_count)
        return self._runner

    def _get_subjects(self, profiles: Sequence[Profile]) -> list[_TraceSubject]:
        """Return the subjects of `profiles`, memoized because sanitizing a large config is slow."""
        for profile in profiles:
            previous = self._subjects.get(profile.name)
            if previous is None or previous.profile is not profile:
                self._subjects[profile.name] = _TraceSubject(profile)
        return [self._subjects[profile.name] for profile in profiles]

    def _get_cached_warning_count(self, subject: _TraceSubject) -> int | None:
        if self._get_skip_reason(subject):
            return None
        warning_count = self._cache.get_warning_count(subject.general_shape)
        if warning_count is None:
            return self._cache.get_warning_count(subject.exact_shape)
        return warning_count

    def _start_general_runs(self, subjects: list[_TraceSubject], spare_run_count: int = 0) -> None:
        pending = {
            subject.general_shape: subject
            for subject in subjects
            if subject.general_shape not in self._general_runs
            and not self._get_skip_reason(subject)
            and self._get_cached_warning_count(subject) is None
        }
        run_count = len(pending) + spare_run_count
        for shape, subject in pending.items():
            self._general_runs[shape] = self._submit_run(subject, CopyFidelity.GENERAL, run_count)

    def _resolve_run(self, subject: _TraceSubject, has_failed: bool) -> TraceResult:
        """Return the result of the general run of `subject`, or if that fails, of an exact run.

        If `has_failed`, another profile has already failed, so the exact run is skipped.
        """
        if reason := self._get_skip_reason(subject):
            return TraceResult(skip_reason=reason)
        if run := self._general_runs.get(subject.general_shape):
            result = run.result()
            if not _has_errors(result):
                self._cache_passing_result(subject.general_shape, result)
                return result
        if has_failed:
            return TraceResult(skip_reason="the rehearsal of another profile had already failed")
        result = self._submit_run(subject, CopyFidelity.EXACT, 1).result()
        self._cache_passing_result(subject.exact_shape, result)
        return result

    def _cache_passing_result(self, shape: str, result: TraceResult) -> None:
        if not result.skip_reason and not _has_errors(result):
            self._cache.add_pass(shape, warning_count=len(result.differences))

    def _get_skip_reason(self, subject: _TraceSubject) -> str:
        if subject.profile.settings.standalone:
            return "Hermes does not run this profile"
        if not self._hermes.program:
            return "Hermes was not found on this machine"
        if not subject.is_supported:
            return describe_unsupported_slot(MAIN)
        return ""

    def _submit_run(
        self, subject: _TraceSubject, fidelity: CopyFidelity, expected_run_count: int
    ) -> Future[TraceResult]:
        program = self._hermes.program
        reason = self._get_skip_reason(subject)
        if program and not reason:
            try:
                runner = self._get_runner(program, expected_run_count)
                return runner.submit_run(subject.profile, fidelity)
            except OSError as cause:
                reason = describe_start_error(program, cause)
        skipped: Future[TraceResult] = Future()
        skipped.set_result(TraceResult(skip_reason=reason))
        return skipped


def _has_errors(result: TraceResult) -> bool:
    return bool(result.missing_requests or filter_errors(result.differences))


def _add_result(report: VerificationReport, subject: _TraceSubject, result: TraceResult) -> None:
    name = subject.profile.name
    # A general run is shared, so its warnings may name another profile.
    shared_findings = result.missing_requests + result.differences
    findings = [replace(finding, profile=name) for finding in shared_findings]
    report.findings += findings
    if result.skip_reason:
        message = f"The rehearsal was skipped: {result.skip_reason}."
        report.findings.append(build_note(FindingCode.NOT_CHECKED, message).with_location(name))
        return
    if not findings:
        report.verified.append(_describe_pass(subject))
    _add_omissions(report, subject)


def _add_cached_result(
    report: VerificationReport, subject: _TraceSubject, warning_count: int
) -> None:
    name = subject.profile.name
    if warning_count:
        message = (
            "In an earlier rehearsal of these settings, a default of Hermes differed from `show`."
        )
        fix = build_fix(Operation.CHECK, profile=name, rehearse=True)
        report.findings.append(
            build_warning(FindingCode.REHEARSAL_DIFFERS, message, fix).with_location(name)
        )
    else:
        report.verified.append(f"{_describe_pass(subject)} (rehearsed earlier)")
    _add_omissions(report, subject)


def _add_omissions(report: VerificationReport, subject: _TraceSubject) -> None:
    if subject.omitted:
        message = f"The rehearsal omitted: {format_list(subject.omitted)}."
        report.findings.append(
            build_note(FindingCode.NOT_CHECKED, message).with_location(subject.profile.name)
        )


def _describe_pass(subject: _TraceSubject) -> str:
    profile = subject.profile
    return f"Hermes {profile.rules.version} sends what `show` reports for {profile.name}: {format_list(subject.slots)}"
