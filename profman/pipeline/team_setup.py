"""Set up the team of a draft: validate the request, read the descriptions, plan the routes."""

from collections.abc import Iterable, Mapping

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes import delegation, resolve
from profman.hermes.route import DELEGATE
from profman.planning import delegate_slot, fallback_chain, team
from profman.planning.draft import Draft
from profman.store import descriptions
from profman.store.root import Root


def read_target_descriptions(
    root: Root, raw_names: Iterable[str], pending: Mapping[str, str | None] = frozendict()
) -> dict[str, str]:
    """Return the description of each distinct profile in `raw_names`, by its normalized name.

    `pending` has the profiles that the same change creates or updates, with their new descriptions
    or None. Raises `profile-missing` for any other name that is not in `root`.
    """
    result = {}
    for raw_name in raw_names:
        name = raw_name.strip().lower()
        if name not in pending and not root.has_profile(name):
            raise root.create_missing_profile_error(raw_name)
        description = pending.get(name)
        if description is None:
            directory = root.get_profile_directory(name)
            description = descriptions.read_description(directory, include_generated=True)
        result[name] = delegation.normalize_text(description)
    return result


def set_up_team(draft: Draft, targets: Mapping[str, str], *, revalidate: bool = True) -> None:
    """Replace the delegate or the team of `draft` with `targets`, the descriptions by profile name.

    Without `revalidate`, a team that does not change is not checked again.
    """
    _validate_team(draft, targets)
    previous_targets = delegation.list_target_profiles(draft.settings)
    previous_backend = delegation.get_backend(draft.settings)
    if previous_backend not in ("", delegation.PROFILE_ROUTES):
        message = f"delegation.backend was {previous_backend}. Its settings are kept, but inactive."
        draft.add_note(FindingCode.DELEGATE_LIMITS, message)
    if resolve.resolve_delegate_route(draft.settings):
        delegate_slot.remove_delegate_route(draft)
    team.write_team(draft, targets)
    if not previous_targets and fallback_chain.list_fallbacks(draft, DELEGATE):
        team.report_unused_fallbacks(draft)
    if revalidate or draft.is_new or previous_targets != list(targets):
        draft.full_check_slots.add(DELEGATE)


def _validate_team(draft: Draft, targets: Mapping[str, str]) -> None:
    if not targets:
        fix = build_fix(Operation.DELEGATE_CLEAR, profile=draft.name)
        raise create_error(FindingCode.USAGE, "The list of delegation targets is empty.", fix)
    if draft.name in targets:
        message = f"{draft.name} cannot delegate to itself."
        fix_text = f"Omit {draft.name}: a task that names no target runs on its model."
        raise create_error(FindingCode.CYCLE, message, fix_text)
    if draft.rules.is_legacy:
        message = (
            f"Several delegation targets require Hermes 1.0: Hermes {draft.rules.version} "
            "has no profile routes."
        )
        fix = build_fix(Operation.DELEGATE_SET, profile=draft.name, to=next(iter(targets)))
        raise create_error(FindingCode.INTENT_NOT_CARRIED, message, fix)
    if draft.settings.standalone:
        message = f"Several delegation targets require Hermes, which does not run {draft.name}."
        fix = build_fix(Operation.ROUTE_SET, profile=draft.name, runtime="hermes")
        raise create_error(FindingCode.INTENT_NOT_CARRIED, message, fix)
