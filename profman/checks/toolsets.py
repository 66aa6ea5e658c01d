"""Checks of the toolsets. Hermes silently ignores an unknown toolset name."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.formats.text import find_close_matches, format_list
from profman.hermes import delegation, toolsets
from profman.hermes.route import DELEGATE
from profman.profile import Profile

_MIN_TYPO_SIMILARITY = 0.75


def check_toolsets(profile: Profile) -> Iterator[Finding]:
    if profile.settings.standalone:
        return
    known_names = toolsets.list_valid_toolsets(profile.settings)
    unknown: list[Finding] = []
    for platform, configured_names in profile.settings.get_value(
        "platform_toolsets"
    ).mapping.items():
        unknown += _check_unknown_names(
            profile, known_names, platform, toolsets.parse_names(configured_names)
        )
    yield from unknown
    if any(finding.level != "note" for finding in unknown):
        return  # any other fix would write the typo back
    yield from _check_top_level_toolsets(profile)
    if _has_delegation(profile):
        yield from _check_delegation_toolset(profile)


def _has_delegation(profile: Profile) -> bool:
    return DELEGATE in profile.routes or delegation.uses_plugin_backend(profile.settings)


def _build_set_fix(profile: Profile, path: tuple[str, ...], names: list[str]) -> str:
    return build_fix(
        Operation.CONFIG_SET,
        keypath.format_key_path(path),
        ",".join(names) or "[]",
        profile=profile.name,
    )


def _check_unknown_names(
    profile: Profile, known_names: list[str], platform: str, configured_names: list[str]
) -> Iterator[Finding]:
    path = ("platform_toolsets", platform)
    unknown = [name for name in configured_names if name not in known_names]
    if not unknown:
        return
    corrections = {}
    for name in unknown:
        if name == "hermes":
            corrections[name] = f"hermes-{platform}"
        elif matches := find_close_matches(name, known_names, cutoff=_MIN_TYPO_SIMILARITY):
            corrections[name] = matches[0]
    corrected = [corrections.get(name, name) for name in configured_names]
    fix = (
        _build_set_fix(profile, path, corrected)
        if corrections
        else "`hermes tools list` shows the toolset names."
    )
    message = f"{keypath.format_key_path(path)}: Hermes has no toolset {format_list(unknown)}."
    # Hermes bundles the plugins of these toolsets, or installs them when they are used.
    is_from_plugin = set(unknown) & set(profile.rules.catalog.tables.get("plugin_toolsets", {}))
    may_have_tools = is_from_plugin or profile.settings.get_value("plugins", "enabled").value
    if unknown == configured_names and not may_have_tools:
        yield build_error(
            FindingCode.TOOLSET_UNKNOWN, f"{message} No tools are sent to the model.", fix
        )
    elif corrections:
        yield build_warning(FindingCode.TOOLSET_UNKNOWN, message, fix)
    else:
        yield build_note(
            FindingCode.TOOLSET_UNKNOWN,
            f"{message} A plugin or another Hermes version may provide the toolset.",
        )


def _check_top_level_toolsets(profile: Profile) -> Iterator[Finding]:
    top_level_names = toolsets.parse_names(profile.settings.get_value("toolsets").value)
    cli_toolsets = profile.settings.get_value(*toolsets.CLI).value
    limited_names = [name for name in top_level_names if name != "kanban"]
    includes_all_tools = any(
        name.startswith("hermes-") or name in toolsets.WILDCARD_NAMES for name in top_level_names
    )
    if limited_names and not includes_all_tools and cli_toolsets is None:
        message = "toolsets does not limit the tools. Use platform_toolsets.cli."
        if _has_delegation(profile) and toolsets.DELEGATION not in limited_names:
            limited_names.append(toolsets.DELEGATION)
        yield build_warning(
            FindingCode.KEY_INERT, message, _build_set_fix(profile, toolsets.CLI, limited_names)
        )
    if profile.rules.is_legacy and "kanban" in set(toolsets.parse_names(cli_toolsets)) - set(
        top_level_names
    ):
        message = "The kanban tools are offered only if toolsets includes kanban too."
        yield build_warning(
            FindingCode.KEY_INERT,
            message,
            _build_set_fix(profile, ("toolsets",), [*top_level_names, "kanban"]),
        )


def _check_delegation_toolset(profile: Profile) -> Iterator[Finding]:
    path: tuple[str, ...] = toolsets.DISABLED
    names = toolsets.get_configured_names(profile.settings, path) or []
    if toolsets.DELEGATION in names:
        names = [name for name in names if name != toolsets.DELEGATION]
        verb = "has"
    elif toolsets.lacks_delegation(profile.settings):
        path = toolsets.CLI
        verb = "lacks"
        names = [
            *(toolsets.get_configured_names(profile.settings, path) or ()),
            toolsets.DELEGATION,
        ]
    else:
        return
    message = (
        f"Hermes never uses the delegate, since {keypath.format_key_path(path)} {verb} delegation."
    )
    finding = build_warning(
        FindingCode.DELEGATE_UNUSED, message, _build_set_fix(profile, path, names)
    )
    yield finding.with_location(profile.name, DELEGATE)
