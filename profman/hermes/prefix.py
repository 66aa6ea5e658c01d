"""The start of Hermes's first request, which a server can cache: the system prompt and the tools."""

import json
import re
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from profman.hermes import deferral, soul, toolsets
from profman.hermes.settings import Settings

Interface = Literal["cli", "tui", "oneshot"]
"""How a session is started: the chat, its full-screen form, or `-z`. Each has its own prefix."""
INTERFACES: tuple[Interface, ...] = get_args(Interface)

_DATE_LINE = re.compile(
    r"(?m)^Conversation started: (?P<date>\w+, \w+ \d\d, \d{4}) "
    r"\(.*UTC(?P<offset>[+-]\d\d:\d\d)\)\nModel: "
)
_DATE_FORMAT = "%A, %B %d, %Y"
_PERSONA_SAMPLE_LENGTH = 2000
_MCP_TOOL_NAME = re.compile(r"mcp__\w+__\w+")
_INVALID_NAME_CHARACTER = re.compile(r"\W", re.ASCII)
"""Hermes replaces these with underscores in the name of an MCP tool."""


class PromptPrefix(NamedTuple):
    """The messages that precede the user's first one, and the tool definitions."""

    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]
    omitted: tuple[str, ...] = ()
    """The labels of the profile's features whose part of the prefix may be missing."""


class RecordedSession(NamedTuple):
    """A session in Hermes's database, with the system prompt and the tools that it sent."""

    interface: Interface
    model: str
    directory: str
    start_time: float
    system_prompt: str
    tools: list[dict[str, Any]]
    hermes_build: str
    """The commit of the Hermes that ran the session, or its version if it has no commit."""

    @property
    def prefix(self) -> PromptPrefix:
        return PromptPrefix([{"role": "system", "content": self.system_prompt}], self.tools)


def update_date(system_prompt: str, now: datetime) -> str | None:
    """Return `system_prompt` with the date of `now`, or None if it has none in that UTC offset."""
    match = _DATE_LINE.search(system_prompt)
    if not match or match["offset"] != now.strftime("%:z"):
        return None
    start, end = match.span("date")
    return system_prompt[:start] + now.strftime(_DATE_FORMAT) + system_prompt[end:]


def has_current_tools(session: RecordedSession, settings: Settings) -> bool:
    """Return whether `settings` still select the built-in tools and MCP servers of `session`."""
    recorded_names = {tool["function"]["name"] for tool in session.tools}
    tool_sizes = settings.rules.prompt_sizes["tools"]
    eager_tools = deferral.list_eager_tools(settings)
    if recorded_names.intersection(tool_sizes) - eager_tools:
        return False
    if eager_tools.intersection(toolsets.UNCONDITIONAL_TOOLS) - recorded_names:
        return False
    return _has_current_mcp_servers(session, settings)


def _has_current_mcp_servers(session: RecordedSession, settings: Settings) -> bool:
    """Return whether the tools of `session` name every enabled MCP server, and no other."""
    # A deferred tool is named only in the description of the search tool.
    definitions = json.dumps(session.tools, ensure_ascii=False)
    servers = toolsets.list_enabled_mcp_servers(settings)
    names = [_INVALID_NAME_CHARACTER.sub("_", server) for server in servers]
    prefixes = tuple(f"mcp__{name}__" for name in names)
    if not all(tool.startswith(prefixes) for tool in _MCP_TOOL_NAME.findall(definitions)):
        return False
    normalized_definitions = _INVALID_NAME_CHARACTER.sub("_", definitions)
    return all(name in normalized_definitions for name in names)


def has_current_persona(session: RecordedSession, settings: Settings, persona: str) -> bool:
    """Return whether the system prompt of `session` starts with `persona`, or that is a stock one."""
    persona = persona.strip()
    if soul.is_stock_persona(settings.rules, persona):
        return True
    return session.system_prompt.startswith(persona[:_PERSONA_SAMPLE_LENGTH])


def has_unrecorded_messages(settings: Settings) -> bool:
    """Return whether Hermes adds text to each request that it does not store with the session."""
    values = (
        settings.get_value("agent", "system_prompt"),
        settings.get_value("display", "personality"),
        settings.get_value("prefill_messages_file"),
        settings.get_value("agent", "prefill_messages_file"),
        settings.get_variable("HERMES_EPHEMERAL_SYSTEM_PROMPT"),
        settings.get_variable("HERMES_PREFILL_MESSAGES_FILE"),
    )
    return any(value.text.strip() for value in values)
