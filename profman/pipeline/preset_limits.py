"""Find a fixed `max_tokens` that a built-in preset of an earlier profman wrote."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, ProfmanError, Repair, build_warning
from profman.fixes.fix import build_repair_fix
from profman.formats import keypath
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route
from profman.profile import Profile
from profman.store import templates

_NATIVE_KEY = ("model", "max_tokens")


def add_preset_limits(profile: Profile, findings: list[Finding]) -> list[Finding]:
    """Return `findings` with those of preset limits, which replace any about the same key."""
    limits = list(_check_preset_limits(profile))
    removed = [
        path for finding in limits if finding.repair for path in finding.repair.paths_to_remove
    ]
    return [finding for finding in findings if finding.subject not in removed] + limits


def _check_preset_limits(profile: Profile) -> Iterator[Finding]:
    """Yield a warning for each slot whose limit prevents Hermes's retry of a truncated reply."""
    for slot in (MAIN, DELEGATE):
        route = profile.routes.get(slot)
        paths = _list_preset_keys(profile, route) if route and not route.standalone else []
        if not paths:
            continue
        limit = keypath.get_value(profile.config, paths[0])
        message = f"A preset wrote a max_tokens of {limit:,}, which Hermes cannot raise when a reply is truncated."
        if paths == [_NATIVE_KEY]:
            message = (
                f"A preset wrote model.max_tokens: {limit}, which this Hermes version ignores."
            )
        finding = build_warning(
            FindingCode.MAX_TOKENS_FIXED,
            message,
            build_repair_fix(profile.name),
            Repair(paths_to_remove=tuple(paths)),
        )
        yield finding.with_location(profile.name, slot)


def _list_preset_keys(profile: Profile, route: Route) -> list[KeyPath]:
    """Return the keys of `route` that still contain an obsolete limit from a built-in preset."""
    tuning = profile.state.main if route.slot == MAIN else profile.state.delegate
    if "max_tokens" in tuning.flags:
        return []
    if profile.rules.is_legacy and route.slot == DELEGATE:
        return []  # 0.19 would send 65,536 instead, which some servers reject
    written = tuning.written or _infer_written_keys(profile, route)
    paths = [
        keypath.parse_key_path(key) for key in written if key.endswith("extra_body.max_tokens")
    ]
    if route.slot == MAIN and not profile.rules.is_legacy:
        paths.append(_NATIVE_KEY)
    unedited = [
        path
        for path in paths
        if keypath.get_value(profile.config, path)
        == written.get(keypath.format_key_path(path), False)
        and keypath.format_key_path(path) not in tuning.replaced
    ]
    if not unedited:
        return []
    presets = (
        [profile.state.preset] if route.slot == MAIN else list(templates.list_templates("preset"))
    )
    limits = [_read_built_in_limit(name) for name in presets]
    return [path for path in unedited if keypath.get_value(profile.config, path) in limits]


def _infer_written_keys(profile: Profile, route: Route) -> dict[str, Any]:
    """Return the `max_tokens` keys, with their value, that a preset appears to have written.

    An imported profile has no record of them, but a preset wrote the same value to both keys.
    """
    paths = (_NATIVE_KEY, (*MANAGED_ENTRIES[MAIN], "extra_body", "max_tokens"))
    native = keypath.get_value(profile.config, paths[0])
    fixed = keypath.get_value(profile.config, paths[1])
    if route.slot != MAIN or fixed is None or native != fixed:
        return {}
    return {keypath.format_key_path(path): fixed for path in paths}


def _read_built_in_limit(preset_name: str) -> int | None:
    with suppress(ProfmanError):
        preset = templates.load_preset(preset_name, with_persona=False)
        if "max_tokens" in preset.built_in:
            return int(preset.settings["max_tokens"])
    return None
