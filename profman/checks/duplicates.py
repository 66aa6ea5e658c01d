"""Check for duplicate keys in `config.yaml`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, Repair, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath
from profman.hermes import resolve, secrets
from profman.profile import DuplicateKey, Profile


def check_duplicates(profile: Profile) -> Iterator[Finding]:
    """Yield a finding for each duplicate key. Hermes 0.19 reads the last, and 1.0 rejects the file."""
    for path in dict.fromkeys(duplicate.path for duplicate in profile.duplicates):
        ignored = [duplicate for duplicate in profile.duplicates if duplicate.path == path]
        repair = _build_merge_repair(profile, path, ignored)
        message = (
            f"{keypath.format_key_path(path)} is set twice, so line {ignored[0].line} is ignored."
        )
        fix = build_fix(Operation.CONFIG_EDIT, profile=profile.name)
        if repair:
            fix = build_repair_fix(profile.name)
        if not profile.rules.is_legacy:
            message = (
                f"{keypath.format_key_path(path)} is set twice, so Hermes rejects the whole file."
            )
            yield build_error(FindingCode.KEY_DUPLICATE, message, fix, repair).with_subject(path)
        else:
            message += " Hermes 1.0 rejects such a file."
            yield build_warning(FindingCode.KEY_DUPLICATE, message, fix, repair).with_subject(path)


def _build_merge_repair(
    profile: Profile, path: KeyPath, ignored: list[DuplicateKey]
) -> Repair | None:
    """Return a repair that merges the duplicates at `path`.

    Return None if merging would discard a URL, a secret or a block, or change a route.
    """
    ancestors = [path[:depth] for depth in range(len(path))]
    if any(duplicate.path in ancestors for duplicate in profile.duplicates):
        return None  # The outer duplicate must be merged first.
    value = keypath.copy_data(keypath.get_value(profile.config, path))
    for duplicate in reversed(ignored):
        if value is None and isinstance(duplicate.value, dict):
            value = {}
        if not _merge_values(value, duplicate.value, path):
            return None
    config = keypath.copy_data(profile.config)
    keypath.set_value(config, path, value)
    old_routes = profile.routes
    new_routes = resolve.resolve_routes(replace(profile.settings, config=config))
    old_targets = [(route.endpoint_identity, route.headers) for route in old_routes.values()]
    new_targets = [(route.endpoint_identity, route.headers) for route in new_routes.values()]
    if old_targets != new_targets:
        return None
    return Repair(values_to_set={path: value}, paths_to_deduplicate=(path,))


def _merge_values(effective: Any, ignored: Any, path: KeyPath) -> bool:
    """Copy the keys that only `ignored` has into `effective`.

    Return False if a conflict would discard a URL, a secret, a collection or multi-word text.
    """
    if ignored is None or keypath.is_strictly_equal(effective, ignored):
        return True
    is_atomic_entry = len(path) == 2 and path[0] in ("mcp_servers", "quick_commands")
    if isinstance(effective, dict) and isinstance(ignored, dict) and not is_atomic_entry:
        for name, value in ignored.items():
            effective.setdefault(name, keypath.copy_data(value))
        return all(
            _merge_values(effective[name], value, (*path, name)) for name, value in ignored.items()
        )
    is_single_token = not isinstance(ignored, dict | list) and len(str(ignored).split()) == 1
    is_url = "://" in str(ignored) or "url" in str(path[-1])
    return is_single_token and not is_url and not secrets.contains_secrets(ignored, path)
