"""Amend planned drafts with probe results: timeouts, and a model's effort levels."""

lazy import logging

from profman.checks.static import compute_route_digest
from profman.finding_codes import FindingCode
from profman.findings import Finding
from profman.hermes.route import DELEGATE
from profman.pipeline.workspace import Workspace
from profman.planning.repair import apply_repairs
lazy from profman.pipeline.slot_setup import adjust_planned_efforts
lazy from profman.servers.registry import ServerRegistry

_EFFORT_CODES = (FindingCode.DEFAULT_EFFORT_REJECTED, FindingCode.EFFORT_REJECTED)
_REPAIRABLE_CODES = (FindingCode.WAIT_TOO_SHORT, *_EFFORT_CODES)


def list_repairable_findings(findings: list[Finding], repaired: list[Finding]) -> list[Finding]:
    """Return the `findings` that an amendment may resolve, except those `repaired` once already."""
    attempted = {(finding.profile, finding.slot, finding.code) for finding in repaired}
    return [
        finding
        for finding in findings
        if finding.code in _REPAIRABLE_CODES
        and (finding.profile, finding.slot, finding.code) not in attempted
    ]


def amend_drafts(
    servers: ServerRegistry | None, workspace: Workspace, findings: list[Finding]
) -> None:
    """Edit the drafts of `workspace` to resolve `findings`."""
    if servers and any(finding.code in _EFFORT_CODES for finding in findings):
        _adjust_all_efforts(servers, workspace)
    for finding in findings:
        logging.getLogger(__name__).debug(
            "Amending profile %s, slot %s, to resolve %s",
            finding.profile,
            finding.slot,
            finding.code,
        )
        draft = workspace.open_draft(finding.profile)
        apply_repairs(draft, [finding])
        workspace.sync_shared_files(draft)


def _adjust_all_efforts(servers: ServerRegistry, workspace: Workspace) -> None:
    """Adjust the efforts of every draft, since a rejection lists the levels of a shared model."""
    for draft in workspace.drafts.values():
        previous_digest = compute_route_digest(draft.build_profile())
        adjust_planned_efforts(servers, draft)
        workspace.sync_shared_files(draft)
        # A delegate that this change copied from `draft` is adjusted too, so it is not outdated.
        for parent in workspace.drafts.values():
            state = parent.state
            is_copy = state.delegate_to == draft.name and state.delegate_digest == previous_digest
            if is_copy and any(step.slot == DELEGATE for step in parent.effort_steps):
                state.delegate_digest = compute_route_digest(draft.build_profile())
