"""Apply the repairs that are attached to findings."""

from typing import Any

from profman.findings import Finding, Repair
from profman.formats.text import BOM
from profman.hermes import resolve
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.planning import config_keys, entries, managed_keys
from profman.planning.draft import Draft
from profman.profile import PRIVATE_MODE


def apply_repairs(draft: Draft, findings: list[Finding]) -> dict[Slot, dict[str, Any]]:
    """Apply the repairs of `findings` that need no server.

    Return the slots that must be planned again, each with the options to use.
    """
    options_by_slot: dict[str, dict[str, Any]] = {}
    slots = [route.slot for route in resolve.resolve_routes(draft.settings).values()]
    for finding in findings:
        if not finding.repair:
            continue
        _apply_key_edits(draft, finding.repair)
        if finding.repair.options_to_set is not None:
            options = options_by_slot.setdefault(finding.slot, {})
            # A fallback or an auxiliary task can be revalidated, but takes no options.
            if finding.slot in (MAIN, DELEGATE):
                options.update(finding.repair.options_to_set)
    entries.remove_empty_entries(draft)
    actions = {finding.repair.repair_action for finding in findings if finding.repair}
    if "move secrets" in actions:
        config_keys.move_secrets(draft)
    if "remove mark" in actions:
        draft.set_dotenv(draft.dotenv_text.removeprefix(BOM))
    if "hide files" in actions:
        draft.modes = {file: mode and PRIVATE_MODE for file, mode in draft.modes.items()}
    return {slot: options_by_slot[slot] for slot in slots if slot in options_by_slot}


def _apply_key_edits(draft: Draft, edits: Repair) -> None:
    for path, value in edits.values_to_set.items():
        draft.set_value(path, value)
    draft.remove_keys(*edits.paths_to_remove)
    for path in edits.paths_to_remove:
        managed_keys.untrack_key(draft, path)
    draft.paths_to_deduplicate |= set(edits.paths_to_deduplicate)
