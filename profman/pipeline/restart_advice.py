"""Report when a saved change requires a gateway restart or a new session."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note
from profman.fixes.fix import build_external_fix
from profman.formats.text import format_list
from profman.hermes import channels, resolve
from profman.hermes.layout import CONFIG, DEFAULT, DOTENV, SOUL
from profman.store import gateway, trash
from profman.store.plan import Change, Plan, WriteStep
from profman.store.root import Root

# Hermes 1.0 reads other keys for each session or turn, and reloads platforms and MCP servers.
_PLUGIN_KEYS = re.compile(r"plugins\.(enabled|disabled)\b")
_PROCESS_KEYS = re.compile(
    r"(gateway\.)?(streaming|multiplex_profiles|profile_routes)\b"
    r"|gateway\.(api_port|trust_env)\b|webapp\."
)
# Hermes 0.19 reads these for each message.
_LEGACY_LIVE_KEYS = re.compile(r"(model|fallback_providers|compression|agent\.max_turns)\b")
_NON_CONFIG_KEYS = re.compile(
    r"runtime|local_only|preset|delegate_to|check_urls|name|description|SOUL\.md"
    r"|(active )?profile|(mode of|duplicate of|link) .*"
)
_ROUTE_KEYS = re.compile(r"(model|providers?|custom_providers|base_url|\.env)\b")


def get_restart_advice(root: Root, plan: Plan) -> list[Finding]:
    """Return the notes for `plan`, which is already saved."""
    changes_by_name: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        changes_by_name[change.profile].append(change)
    old_contents = {step.path: step.before for step in plan.steps if isinstance(step, WriteStep)}
    findings = []
    for name, changes in changes_by_name.items():
        if root.rules.is_legacy:
            notes = _check_legacy_gateway(root, name, changes)
        else:
            paths = {file: root.get_profile_directory(name) / file for file in (CONFIG, DOTENV)}
            old_files = {
                file: old_contents[path] for file, path in paths.items() if path in old_contents
            }
            notes = _check_gateway(root, name, changes)
            notes += _check_sessions(root, name, changes, old_files)
        findings += [finding.with_location(name) for finding in notes]
    return findings


def _check_legacy_gateway(root: Root, name: str, changes: list[Change]) -> list[Finding]:
    keys = [change.key for change in changes if _is_legacy_startup_setting(root, change)]
    if keys and (owner := _find_gateway_owner(root, name)):
        message = (
            f"The running gateway may require a restart to apply the change of {format_list(keys)}."
        )
        return [
            build_note(
                FindingCode.GATEWAY_RESTART,
                message,
                build_external_fix("hermes", "-p", owner, "gateway", "restart"),
            )
        ]
    return []


def _is_legacy_startup_setting(root: Root, change: Change) -> bool:
    if variable := _get_variable(change):
        return change.new is None or channels.is_channel_variable(root.rules, variable)
    return not _LEGACY_LIVE_KEYS.match(change.key) and not _NON_CONFIG_KEYS.fullmatch(change.key)


def _get_variable(change: Change) -> str:
    """Return the `.env` variable that `change` modifies, or an empty string."""
    file, _, variable = change.key.partition(" ")
    return variable if file == DOTENV else ""


def _check_gateway(root: Root, name: str, changes: list[Change]) -> list[Finding]:
    plugin_keys = [change.key for change in changes if _PLUGIN_KEYS.match(change.key)]
    process_keys = [change.key for change in changes if _is_read_at_start(change)]
    if not plugin_keys and not process_keys:
        return []
    owner = _find_gateway_owner(root, name)
    keys = plugin_keys
    if owner == name:
        keys = plugin_keys + process_keys
    if not owner or not keys:
        return []
    message = f"The running gateway requires a restart to apply the change of {format_list(keys)}."
    return [
        build_note(
            FindingCode.GATEWAY_RESTART,
            message,
            build_external_fix("hermes", "-p", owner, "gateway", "restart"),
        )
    ]


def _is_read_at_start(change: Change) -> bool:
    """Return whether the gateway applies `change` only at startup.

    A variable that is removed from `.env` stays in the environment of the gateway's process.
    """
    is_removed_variable = bool(_get_variable(change)) and change.new is None
    return is_removed_variable or bool(_PROCESS_KEYS.match(change.key))


def _find_gateway_owner(root: Root, name: str) -> str | None:
    """Return the profile in which the gateway that serves `name` was started, if one is running."""
    if gateway.find_dedicated_pid(root.get_profile_directory(name)):
        return name
    if gateway.find_shared_pid(root, name):
        return DEFAULT
    return None


def _check_sessions(
    root: Root, name: str, changes: list[Change], old_files: dict[str, bytes | None]
) -> list[Finding]:
    """Return a note if `name` has sessions, and `changes` affect a value that sessions persist."""
    may_change_route = any(_ROUTE_KEYS.match(change.key) for change in changes)
    changes_persona = any(change.key == SOUL for change in changes)
    if not may_change_route and not changes_persona:
        return []
    if not trash.count_sessions(root.get_profile_directory(name)):
        return []
    kept = _list_route_changes(root, name, old_files) if may_change_route else []
    if changes_persona:
        kept.append("persona")
    if not kept:
        return []
    message = f"New sessions use the change. A resumed session keeps its old {format_list(kept)}."
    if "API key" in kept:
        message += " Once the gateway has restarted, a session with the old key may not resume."
    return [
        build_note(
            FindingCode.SESSION_OUTDATED, message, "Start a new session, or type /new in a chat."
        )
    ]


def _list_route_changes(root: Root, name: str, old_files: dict[str, bytes | None]) -> list[str]:
    with suppress(ProfmanError):  # the change may have repaired a file that did not parse
        profile = root.read_profile(name)
        old_profile = replace(profile, contents={**profile.contents, **old_files})
        old = resolve.resolve_main_route(old_profile.settings)
        new = resolve.resolve_main_route(profile.settings)
        is_changed = {
            "model": old.model != new.model,
            "URL": old.base_url != new.base_url,
            "API key": old.api_key != new.api_key,
        }
        return [label for label in is_changed if is_changed[label]]
    return []
