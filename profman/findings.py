"""Findings, the exceptions that carry them, and the exit codes that they map to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from profman.finding_codes import FindingCode

Level = Literal["error", "warning", "note"]
KeyPath = tuple[Any, ...]

UNREACHABLE_CODES = frozenset({FindingCode.SERVER_UNREACHABLE, FindingCode.SERVER_BUSY})

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_UNREACHABLE = 3
EXIT_INTERRUPTED = 130


@dataclass(frozen=True)
class Repair:
    """The unambiguous correction that `check --fix` applies for a finding."""

    values_to_set: Mapping[KeyPath, Any] = field(default_factory=dict)
    paths_to_remove: tuple[KeyPath, ...] = ()
    paths_to_deduplicate: tuple[KeyPath, ...] = ()
    repair_action: Literal["move secrets", "remove mark", "hide files"] | None = None
    """A named action, for a repair that is not an edit of config keys."""
    options_to_set: Mapping[str, Any] | None = None
    """Options to set on the finding's slot. If empty, the route is readjusted to its server."""


@dataclass(frozen=True)
class Finding:
    """An error, warning or note with a stable `code`, a `message` and a suggested `fix`."""

    code: str
    level: Level
    message: str
    fix: str = ""
    profile: str = ""
    slot: str = ""
    repair: Repair | None = field(default=None, compare=False, repr=False)

    quiet: bool = field(default=False, compare=False, repr=False)
    """If true, a command that saves prints this finding only with `--verbose`."""

    subject: object = field(default=None, compare=False, repr=False)
    """Replaces `message` in `identity` if the message has a variable part, such as a line number."""

    @property
    def identity(self) -> object:
        """The key by which findings from before and after a change are matched."""
        return self.code, self.slot, self.subject or self.message

    def with_subject(self, subject: object) -> Finding:
        """Return a copy with `subject` set."""
        return replace(self, subject=subject)

    def with_location(self, profile: str, slot: str = "") -> Finding:
        """Return a copy with `profile` and `slot` set, unless they are set already."""
        return replace(self, profile=self.profile or profile, slot=self.slot or slot)

    def downgrade_to_warning(self) -> Finding:
        """Return a copy with the level `warning` if this is an error, else this finding."""
        return replace(self, level="warning") if self.level == "error" else self


def build_error(code: str, message: str, fix: str = "", repair: Repair | None = None) -> Finding:
    return Finding(code, "error", message, fix, repair=repair)


def build_warning(code: str, message: str, fix: str = "", repair: Repair | None = None) -> Finding:
    return Finding(code, "warning", message, fix, repair=repair)


def build_note(code: str, message: str, fix: str = "", repair: Repair | None = None) -> Finding:
    return Finding(code, "note", message, fix, repair=repair)


def filter_errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


def deduplicate_by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return `findings` without those that differ from a previous one only in their slot.

    A missing API key or an unreachable server is thus reported once per profile. A finding with
    a `repair` is kept for each slot.
    """
    finding_by_cause: dict[object, Finding] = {}
    for finding in findings:
        slot = finding.slot if finding.repair else ""
        cause = finding.profile, finding.level, finding.code, finding.message, slot
        finding_by_cause.setdefault(cause, finding)
    return list(finding_by_cause.values())


def get_exit_code(findings: Iterable[Finding]) -> int:
    """Return the process exit code for the errors in `findings`, or 0 if there are none."""
    codes = {finding.code for finding in filter_errors(findings)}
    if FindingCode.USAGE in codes:
        return EXIT_USAGE
    if codes and codes <= UNREACHABLE_CODES:
        return EXIT_UNREACHABLE
    return EXIT_FAILURE if codes else 0


class ProfmanError(Exception):
    """An operation was rejected or failed, and saved nothing. `findings` lists the causes."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = list(findings)

    def __str__(self) -> str:
        return "; ".join(finding.message for finding in filter_errors(self.findings))

    @property
    def code(self) -> str:
        """The code of the first error."""
        return filter_errors(self.findings)[0].code


class ConflictError(ProfmanError):
    """Another process modified `path` after it was read and before it was saved."""

    def __init__(self, path: object) -> None:
        message = f"{path} was modified by another process. Nothing was overwritten."
        super().__init__(
            build_error(FindingCode.CHANGED_ELSEWHERE, message, "Review the file, then retry.")
        )


def create_error(code: str, message: str, fix: str = "") -> ProfmanError:
    """Return a `ProfmanError` with one error finding, for the caller to raise."""
    return ProfmanError(build_error(code, message, fix))


@dataclass(kw_only=True)
class Report:
    """The base class of operation results. `ok` is false if `findings` contains an error."""

    findings: list[Finding] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not filter_errors(self.findings)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C interrupted a long operation. `partial` is its incomplete result."""

    def __init__(self, partial: Report) -> None:
        super().__init__()
        partial.findings.append(
            build_error(
                FindingCode.INTERRUPTED,
                "The operation was interrupted, so the result is incomplete.",
            )
        )
        self.partial = partial
