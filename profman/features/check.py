"""`check`: validate profiles and, with `--fix`, save all unambiguous repairs as one change."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from profman.checks.static import check_profile
from profman.finding_codes import FindingCode
from profman.findings import UNREACHABLE_CODES, Finding, ProfmanError, build_note, filter_errors
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, is_repair_fix
from profman.formats.text import format_list
from profman.hermes.route import DELEGATE, MAIN
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, Names, feature, to_name_list
from profman.pipeline.prompt_prefix import trace_prefixes
from profman.pipeline.saved_checks import Checked, check_saved_profiles
from profman.pipeline.slot_setup import set_up_slot
from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.planning import routing
from profman.planning.repair import apply_repairs
from profman.profile import Profile
from profman.request import Request

_MAX_REPAIR_ROUNDS = 5


@feature
def check_profiles(
    context: Context,
    names: Names | None = None,
    *,
    fix: bool = False,
    fail_on: Literal["error", "warning"] = "error",
    check_url: str | None = None,
    rehearse: bool = False,
) -> Checked:
    """Check the config of profiles and probe their routes.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either. Defaults to the active
            profile.
        fix: Whether to apply every unambiguous repair, as one change.
        fail_on: The lowest finding level that makes the result's `ok` false.
        check_url: The URL at which profman reaches the main server, if not the configured one.
        rehearse: Whether to also run Hermes on a copy of each profile and verify its requests.

    Returns:
        The findings and the repairs. Errors in a profile are returned, not raised.

    Raises:
        ProfmanError: `profile-missing` if a name or glob matches no profile.
    """
    selected = context.root.select_profiles(
        to_name_list(names or context.root.resolve_active_profile())
    )
    if fix:
        result = _check_and_repair(context, selected, check_url)
    else:
        needs_prefixes = rehearse and not context.offline
        traced_profiles = list(_read_valid_profiles(context, selected)) if needs_prefixes else []
        prefixes = trace_prefixes(context, traced_profiles)
        result = check_saved_profiles(context, selected, check_url, prefixes)
    if rehearse:
        context.progress("Rehearsing with Hermes")
        report = context.verifier.verify_profiles(list(_read_valid_profiles(context, selected)))
        result.findings += report.findings
        result.verified += report.verified
    return replace(result, fail_on=fail_on)


def _read_valid_profiles(context: Context, names: list[str]) -> Iterator[Profile]:
    for name in names:
        with suppress(ProfmanError):  # the check has already reported the read error
            profile = context.root.read_profile(name)
            if profile.routes:
                yield profile


def _check_and_repair(context: Context, names: list[str], check_url: str | None) -> Checked:
    """Check the profiles in `names`, repair them, and return the findings that remain."""
    before = check_saved_profiles(context, names, check_url)
    result, errors = _repair_all(context, before.findings, check_url)
    had_effect = not context.dry_run and bool(result.saved or result.verified)
    after = check_saved_profiles(context, names, check_url) if had_effect else before
    outdated = [
        finding
        for finding in after.findings
        if finding.code == FindingCode.DELEGATE_OUTDATED and finding not in before.findings
    ]
    if outdated:
        # The repair of a profile outdates the delegates that were copied from it.
        refreshed, delegate_errors = _repair_all(context, outdated, check_url)
        result.changes += refreshed.changes
        errors += delegate_errors
        after = check_saved_profiles(context, names, check_url)
    reported = {_get_finding_key(finding) for finding in after.findings}
    notes = _list_repair_notes(result, had_effect)
    blockers: dict[str, list[str]] = {}
    for finding in errors:
        blockers.setdefault(finding.profile, []).append(finding.code)
    after.findings = [
        _explain_skipped_repair(finding, blockers, context.dry_run) for finding in after.findings
    ]
    for finding in dict.fromkeys(errors + notes):
        if _get_finding_key(finding) not in reported:
            after.findings.append(finding)
    after.changes = result.changes
    after.dry_run = context.dry_run
    return after


def _get_finding_key(finding: Finding) -> tuple[str, str, str]:
    return finding.profile, finding.slot, finding.code


def _list_repair_notes(result: Changed, had_effect: bool) -> list[Finding]:
    """Return the notes of `result`, and one for each derived model that they do not mention."""
    notes = [f for f in result.findings if f.level == "note" and f.code != FindingCode.KEY_UNKNOWN]
    if not had_effect:
        return notes
    # If the config already named the model, no other output shows that it was created.
    unreported = [name for name in result.models if not any(name in f.message for f in notes)]
    return notes + [
        build_note(FindingCode.MODEL_DERIVED, f"{name} was recreated.") for name in unreported
    ]


def _repair_all(
    context: Context, findings: list[Finding], check_url: str | None
) -> tuple[Changed, list[Finding]]:
    """Save the repairs of `findings` as one change. Return it and the errors of failed repairs.

    A profile that cannot be repaired does not block the others.
    """
    repairable: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.repair:
            repairable.setdefault(finding.profile, []).append(finding)
    errors: list[Finding] = []
    tried = {_get_finding_key(finding) for finding in findings}
    while repairable:
        try:
            plan = partial(_plan_repairs, context, repairable, check_url)
            return commit_change(
                context, f"check --fix {format_list(list(repairable))}", plan
            ), errors
        except ProfmanError as failure:
            # One repair can uncover the next, as a corrected URL can reveal a low context length.
            untried = (f for f in failure.findings if _get_finding_key(f) not in tried)
            uncovered = [f for f in untried if f.repair and f.profile in repairable]
            for finding in uncovered:
                repairable[finding.profile].append(finding)
                tried.add(_get_finding_key(finding))
            if uncovered:
                continue
            errors += filter_errors(failure.findings)
            failed_profiles = {
                f.profile for f in filter_errors(failure.findings)
            } & repairable.keys()
        for name in failed_profiles or list(repairable):
            # If the route cannot be repaired, the rest still can.
            remaining = [
                f for f in repairable[name] if f.repair and f.repair.options_to_set is None
            ]
            if remaining and remaining != repairable[name]:
                repairable[name] = remaining
            else:
                del repairable[name]
    return Changed(), errors


def _plan_repairs(
    context: Context,
    repairable: dict[str, list[Finding]],
    check_url: str | None,
    workspace: Workspace,
) -> None:
    # Delegates last, so that they follow their targets' repairs.
    names = sorted(
        repairable, key=lambda name: bool(workspace.read_profile(name).state.delegate_to)
    )
    run_for_each_profile(names, partial(_repair_profile, context, repairable, check_url, workspace))


def _repair_profile(
    context: Context,
    repairable: dict[str, list[Finding]],
    check_url: str | None,
    workspace: Workspace,
    name: str,
) -> None:
    draft = workspace.open_draft(name)
    findings = repairable[name]
    routing.set_check_url(draft, MAIN, check_url or "")
    previous = check_profile(draft.base)
    # A repair can uncover other findings, such as those in a merged block.
    for _ in range(_MAX_REPAIR_ROUNDS):
        requests = {
            slot: Request.from_options(options)
            for slot, options in apply_repairs(draft, findings).items()
        }
        if any(finding.code == FindingCode.DELEGATE_OUTDATED for finding in findings):
            requests[DELEGATE] = Request(
                source_profile=workspace.read_profile(draft.state.delegate_to)
            )
        for slot, request in requests.items():
            set_up_slot(context.optional_servers, draft, slot, request)
        current = check_profile(draft.build_profile())
        findings = [
            f for f in current if f.repair and (f not in previous or f.repair.paths_to_deduplicate)
        ]
        if not findings:
            break
        previous = current


def _explain_skipped_repair(
    finding: Finding, blockers: dict[str, list[str]], dry_run: bool
) -> Finding:
    """Return `finding`, with advice to run `check --fix` replaced by why the repair failed.

    `blockers` maps a profile name, or `""` for all profiles, to the error codes of its repair.
    """
    codes = dict.fromkeys([*blockers.get(finding.profile, ()), *blockers.get("", ())])
    if not finding.repair or not is_repair_fix(finding.fix) or (dry_run and not codes):
        return finding
    if not codes:
        return replace(finding, fix=build_fix(Operation.CONFIG_EDIT, profile=finding.profile))
    if codes.keys() <= UNREACHABLE_CODES:
        return replace(
            finding,
            fix="Not repaired: the server is unreachable. Start the server, or add --offline.",
        )
    return replace(finding, fix=f"Not repaired: fix {format_list(list(codes))} first.")
