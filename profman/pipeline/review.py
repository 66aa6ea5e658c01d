"""Select the static findings that apply to a change, and the routes to probe."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from profman.checks.delegation import build_install_fix
from profman.checks.static import check_profile
from profman.checks.team import is_target_finding
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_note
from profman.fixes.commands import Command, Operation
from profman.fixes.fix import Fix, build_fix, chain_fixes, get_command, is_repair_fix
from profman.fixes.formatting import format_option
from profman.hermes import secrets
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.pipeline import team_checks
from profman.pipeline.live_checks import ProbeJob, list_other_jobs
from profman.pipeline.workspace import Workspace, attribute_errors_to_profile
from profman.planning.draft import ProfileEdit
from profman.store import applied_fleets
from profman.store.root import Root
lazy from profman.fleets.drift import check_fleet_drift

_SLOT_OPERATIONS = (Operation.ROUTE_SET, Operation.DELEGATE_SET)


def review_edits(
    workspace: Workspace, edits: dict[str, ProfileEdit]
) -> tuple[list[Finding], list[ProbeJob]]:
    """Run the static checks on `edits`. Return their findings, and the routes to probe."""
    findings: list[Finding] = []
    jobs: list[ProbeJob] = []
    for name, edit in edits.items():
        with attribute_errors_to_profile(name):
            changed_slots = _list_changed_slots(edit)
            findings += _list_static_findings(edit, changed_slots | edit.full_check_slots)
            findings += team_checks.check_local_only_teams(workspace, edit)
        measured_assets = PromptAssets()
        if changed_slots:
            measured_assets = workspace.measure_prompt_assets(edit.after)
        for slot, route in edit.after.routes.items():
            needs_probe = slot in changed_slots or (edit.is_new and slot == MAIN)
            if route.misdirected_credentials or not needs_probe:
                continue
            if slot in workspace.unconfigured_slots.get(name, ()):
                message = (
                    "The model was not checked, since it requires variables that the archive lacks."
                )
                fix = build_fix(Operation.CHECK, profile=name)
                findings.append(
                    build_note(FindingCode.NOT_CHECKED, message, fix).with_location(name, slot)
                )
            else:
                prompt_assets = measured_assets if slot in changed_slots else PromptAssets()
                jobs.append(ProbeJob(edit.after, route, slot in changed_slots, prompt_assets))
        if name not in workspace.unconfigured_slots:  # an import checks only its slots
            jobs += list_other_jobs(edit.after, edit.before)
    probed_names = {job.profile.name for job in jobs if job.full_check and job.route.slot == MAIN}
    for edit in edits.values():
        team_findings, team_jobs = team_checks.review_team(workspace, edit, probed_names)
        findings += team_findings
        jobs += team_jobs
    return findings, jobs


def check_applied_fleets(root: Root, edits: dict[str, ProfileEdit]) -> Iterator[Finding]:
    """Yield a finding for the `edits` that the next `apply` of a fleet would revert."""
    if managed := applied_fleets.read_applied_fleets(root, edits):
        yield from check_fleet_drift(root, managed, edits)


def replace_inapplicable_fixes(
    findings: list[Finding], edits: dict[str, ProfileEdit]
) -> list[Finding]:
    """Return `findings` with fixes that apply to a rejected change.

    `check --fix` cannot repair a change that was not saved, so its fix is replaced.
    """
    return [_replace_inapplicable_fix(finding, edits) for finding in findings]


def _replace_inapplicable_fix(finding: Finding, edits: dict[str, ProfileEdit]) -> Finding:
    if finding.level != "error" or finding.profile not in edits or is_target_finding(finding):
        return finding
    edit = edits[finding.profile]
    if edit.is_new and finding.fix == build_install_fix(finding.profile):
        return replace(finding, fix=_build_plugin_fix(edit))
    if finding.code == FindingCode.EFFORT_REJECTED and _is_effort_changed(edit, finding.slot):
        fix = "Use a preset that sets no effort, or choose a model that accepts this effort."
        return replace(finding, fix=fix)
    if is_repair_fix(finding.fix):
        return replace(finding, fix=_build_alternative_fix(finding, edit))
    if finding.code == FindingCode.REHEARSAL_DIFFERS:
        return replace(
            finding, fix=Fix(t"To save the change anyway, add --no-rehearse. {finding.fix}")
        )
    command = get_command(finding.fix)
    if not isinstance(command, Command) or command.operation not in _SLOT_OPERATIONS:
        return finding
    if edit.is_new or _is_model_replaced(edit, finding.slot):
        # On its own, the command would change the saved route, and not the rejected one.
        flags = " ".join(format_option(name, value) for name, value in command.options)
        return replace(finding, fix=f"Repeat the change with {flags}.")
    return finding


def _build_plugin_fix(edit: ProfileEdit) -> Fix:
    """Return the fix for a plugin that a new profile lacks. Hermes installs only into a saved one."""
    name = edit.after.name
    if edit.before.name != name:
        return build_install_fix(edit.before.name)  # a clone copies the plugins of its source
    return chain_fixes([build_fix(Operation.CREATE, name), build_install_fix(name)])


def _is_model_replaced(edit: ProfileEdit, slot: str) -> bool:
    before = edit.before.routes.get(slot)
    after = edit.after.routes.get(slot)
    return bool(after and (not before or before.model != after.model))


def _is_effort_changed(edit: ProfileEdit, slot: str) -> bool:
    before = edit.before.routes.get(slot)
    after = edit.after.routes.get(slot)
    return bool(before and after and before.effort != after.effort)


def _build_alternative_fix(finding: Finding, edit: ProfileEdit) -> str:
    """Return the fix that replaces `check --fix` for a `finding` about the unsaved `edit`."""
    route = edit.after.routes.get(finding.slot)
    if route is None:
        return finding.fix
    previous = edit.before.routes.get(finding.slot, route)
    if finding.code == FindingCode.URL_INVALID and finding.repair and finding.repair.options_to_set:
        return route.build_fix(
            base_url=secrets.mask_text(finding.repair.options_to_set["base_url"])
        )
    if finding.code == FindingCode.KEY_LEAK and route.slot.role == "auxiliary":
        url = secrets.mask_text(route.url_reference)
        return route.build_fix(model=route.model, base_url=url)
    if finding.slot not in edit.full_check_slots and not edit.is_new:
        is_resized = route.context != previous.context
        if is_resized and route.context and route.context >= max(route.min_context_length, 1):
            return route.build_fix(model=route.model, context=route.context)
        return route.build_fix(model=route.model)
    if finding.code == FindingCode.WINDOW_TOO_SMALL:
        return "Omit --no-derive, or restart the server with a larger context length."
    return finding.fix


def _list_changed_slots(edit: ProfileEdit) -> set[str]:
    """Return the slots whose route is new or changed, or was explicitly set again."""
    previous_signatures = {_get_probe_signature(route) for route in edit.before.routes.values()}
    routes = edit.after.routes.items()
    return {
        slot
        for slot, route in routes
        if slot in edit.full_check_slots or _get_probe_signature(route) not in previous_signatures
    }


def _list_static_findings(edit: ProfileEdit, changed_slots: set[str]) -> list[Finding]:
    """Return the findings of `edit`, and those of the static checks that apply to it.

    An existing error blocks the save only in `changed_slots`. Elsewhere it is downgraded to a
    warning, so that a profile can be repaired incrementally.
    """
    findings = [finding.with_location(edit.after.name) for finding in edit.findings]
    current = _remove_reported_findings(check_profile(edit.after), findings)
    if not current:
        return findings
    previous_identities = {finding.identity for finding in check_profile(edit.before)}
    for finding in current:
        is_new = finding.identity not in previous_identities
        # An unknown provider is far more often a typo than a plugin.
        if is_new and finding.code == FindingCode.PROVIDER_UNKNOWN and finding.level == "warning":
            findings.append(replace(finding, level="error"))
        elif is_new or finding.slot in changed_slots:
            findings.append(finding)
        elif finding.level == "error" or (finding.code == FindingCode.MODEL_UNSET and edit.is_new):
            findings.append(finding.downgrade_to_warning())
    return findings


def _remove_reported_findings(
    findings: Iterable[Finding], reported: list[Finding]
) -> list[Finding]:
    """Return the `findings` that do not duplicate one that the planner has `reported`."""
    errors = {(finding.slot, finding.code) for finding in reported if finding.level == "error"}
    remaining = [finding for finding in findings if (finding.slot, finding.code) not in errors]
    if any(finding.code == FindingCode.KEY_UNKNOWN for finding in reported):
        key_codes = (FindingCode.KEY_TYPO, FindingCode.KEY_UNKNOWN)
        return [finding for finding in remaining if finding.code not in key_codes]
    return remaining


def _get_probe_signature(route: Route) -> object:
    """Return the values of `route` whose change requires a new probe.

    A secondary slot is not probed again when only the main route's settings change.
    """
    if route.slot.role == "fallback" and not route.rules.is_legacy:
        own_fields = [
            item for item in route.body.items() if route.get_source(item[0]).is_in_extra_body
        ]
        return route.slot.role, route.endpoint_identity, repr(own_fields)
    if route.slot not in (MAIN, DELEGATE):
        return route.slot.role, route.endpoint_identity
    body = dict(route.body)
    context_length = route.context
    if route.slot == DELEGATE:
        if not route.get_source("max_tokens").is_in_extra_body:
            body.pop("max_tokens", None)  # inherited from the main route
        # An inherited context length requires a new probe only if it exceeds the default.
        is_inherited = route.get_source("context").path == ("model", "context_length")
        if is_inherited and (context_length or 0) <= route.rules.default_context_length:
            context_length = None
    return (
        route.slot.role,
        route.endpoint_identity,
        route.standalone,
        route.effort,
        context_length,
        repr(sorted(body.items())),
        repr(route.headers),
        route.tls_verify,
        route.proxy,
    )
