"""Read the system prompt and the tools of a profile's latest session from Hermes's database."""

import json
from collections.abc import Sequence
from pathlib import Path
lazy import sqlite3

from profman.hermes.prefix import INTERFACES, Interface, RecordedSession
from profman.store.hermes_database import DATABASE, open_database

_QUERY = """
    select coalesce(sessions.created_source, sessions.source) as interface,
        sessions.model, sessions.cwd, sessions.started_at,
        prompts.prompt as system_prompt, tool_lists.prompt as tool_list
    from sessions
    join system_prompts as prompts on prompts.hash = sessions.system_prompt_hash
    join system_prompts as tool_lists on tool_lists.hash = sessions.tool_names
    where sessions.parent_session_id is null
        and interface in (select value from json_each(?))
    order by sessions.started_at desc
    limit 1
"""


def read_latest_session(
    directory: Path, interfaces: Sequence[Interface] = INTERFACES
) -> RecordedSession | None:
    """Return the latest session of one of `interfaces` of the profile in `directory`.

    Returns None if there is none, or if the database has another schema, such as that of 0.19.
    """
    if not (directory / DATABASE).exists():
        return None
    try:
        with open_database(directory) as connection:
            row = connection.execute(_QUERY, [json.dumps(interfaces)]).fetchone()
        return _parse_row(row) if row else None
    except sqlite3.Error, ValueError, LookupError, TypeError:
        return None


def _parse_row(row: sqlite3.Row) -> RecordedSession:
    tool_list = json.loads(row["tool_list"])
    tools = list(tool_list["tools"])
    if not all(isinstance(tool["function"]["name"], str) for tool in tools):
        raise ValueError("A tool has no name.")
    return RecordedSession(
        interface=row["interface"],
        model=str(row["model"]),
        directory=str(row["cwd"]),
        start_time=float(row["started_at"]),
        system_prompt=str(row["system_prompt"]),
        tools=tools,
        hermes_build=str(tool_list["version"]),
    )
