"""Answer the questions of `doctor` from real turns. A step returns None to leave its question open."""

from dataclasses import replace

from profman.evaluation.evidence import Evidence
from profman.evaluation.latency import StepResult
from profman.finding_codes import FindingCode
from profman.findings import Finding, Level
from profman.formats.text import format_count
from profman.usage.tally import get_median
from profman.usage.turns import FailureKind

_MIN_CHAINED_TOOL_TURN_COUNT = 3


class EvidenceSteps:
    """The steps that need no request, if `evidence` settles them."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._tally = evidence.tally

    def check_real_turns(self) -> StepResult:
        """Report the failures that no other step covers."""
        evidence = self._evidence
        if not evidence.turn_count:
            return evidence.unread_reason or "Hermes recorded no recent turn of this model"
        if not evidence.problems:
            turn_count = format_count(evidence.turn_count, "real turn")
            if any(self._tally.problems):
                return f"not since the last change of its settings, in {turn_count}", []
            if unknown_count := self._tally.outcome_counts.get("unknown"):
                return f"Hermes recorded no outcome for {unknown_count:,} of {turn_count}"
            return f"no, the main model failed in none of {turn_count}", []
        failures = evidence.describe_failures(
            "truncated", "empty", "timeout", "error", "turn_limit"
        )
        return f"yes, {failures}", evidence.list_findings("empty", "error", "turn_limit")

    def detect_reasoning(self) -> StepResult | None:
        if median_tokens := get_median(self._tally.thinking_tokens):
            return (
                f"yes, it thinks for about {format_count(median_tokens, 'token')} in real turns",
                [],
            )
        return None

    def check_max_tokens(self, live_findings: list[Finding]) -> StepResult | None:
        """Report truncated turns, as errors if even the probe's short question was truncated."""
        is_confirmed = any(finding.code == FindingCode.BUDGET_SPENT for finding in live_findings)
        return self._report_failures("truncated", "error" if is_confirmed else "warning")

    def check_first_request(self) -> StepResult | None:
        return self._report_failures("timeout", "warning")

    def check_truncation(self) -> StepResult | None:
        if self._evidence.list_findings("truncated"):
            return "real turns have already shown that max_tokens runs out"
        return None

    def check_tool_use(self) -> StepResult | None:
        turn_count = self._tally.chained_tool_turn_count
        if turn_count >= _MIN_CHAINED_TOOL_TURN_COUNT:
            return f"yes, it finished {turn_count:,} real turns with several tool steps", []
        return None

    def _report_failures(self, kind: FailureKind, level: Level) -> StepResult | None:
        findings = [replace(finding, level=level) for finding in self._evidence.list_findings(kind)]
        if findings:
            return f"yes, {self._evidence.describe_failures(kind)}", findings
        return None
