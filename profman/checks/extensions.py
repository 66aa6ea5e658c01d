"""Check for hooks and MCP servers that Hermes would skip."""

import re
from collections.abc import Iterator
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.formats.text import format_suggestion
from profman.profile import Profile

_NON_EVENT_KEYS = ("output_spill", "outbound")
"""Keys of `hooks` that are settings, not events. So is any key with a boolean or numeric value."""
_COMMAND_WITH_ARGUMENTS = r"[\w.-]+ +\S|\S+ +--?[a-z]"


def check_extensions(profile: Profile) -> Iterator[Finding]:
    if profile.settings.standalone:
        return
    for path, reason in (*_iter_invalid_hooks(profile), *_iter_invalid_mcp_servers(profile)):
        message = f"Hermes never runs {keypath.format_key_path(path)}: {reason}"
        fix = build_fix(Operation.CONFIG_EDIT, profile=profile.name)
        yield build_warning(FindingCode.EXTENSION_SKIPPED, message, fix).with_subject(path)


def _iter_invalid_hooks(profile: Profile) -> Iterator[tuple[KeyPath, str]]:
    events = profile.rules.hook_events
    for event, hooks in profile.settings.get_value("hooks").mapping.items():
        if event in _NON_EVENT_KEYS or not hooks or isinstance(hooks, bool | int | float):
            continue
        if event not in events:
            yield (
                ("hooks", event),
                f"there is no such event.{format_suggestion(str(event), events)}",
            )
        elif not isinstance(hooks, list):
            yield ("hooks", event), "the value must be a list, with `- command: …` for each hook."
        else:
            for index, hook in enumerate(hooks):
                if not _has_text(hook, "command"):
                    yield ("hooks", event, index), "a hook requires `command:` with a string value."


def _iter_invalid_mcp_servers(profile: Profile) -> Iterator[tuple[KeyPath, str]]:
    for name, server in profile.settings.get_value("mcp_servers").mapping.items():
        if (
            not isinstance(server, dict)
            or server.get("enabled") is False
            or _has_text(server, "url")
        ):
            continue
        if not _has_text(server, "command"):
            yield ("mcp_servers", name), "the entry has neither a command nor a url."
        elif re.match(_COMMAND_WITH_ARGUMENTS, server["command"].strip()):
            yield (
                ("mcp_servers", name),
                "command must be the program alone, with its arguments in args.",
            )


def _has_text(section: Any, key: str) -> bool:
    value = keypath.get_value(section, (key,))
    return isinstance(value, str) and bool(value.strip())
