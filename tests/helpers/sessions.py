"""Write sessions to a database with the columns that Hermes 1.0.7 uses for the prompt."""

import json
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import datetime

SCHEMA = """
    create table if not exists system_prompts (hash text primary key, prompt text not null);
    create table if not exists sessions (
        id text primary key, source text, created_source text, model text, cwd text, started_at real,
        parent_session_id text, system_prompt_hash text, tool_names text
    );
"""
DEFAULT_TOOLS = ("read_file", "write_file", "terminal", "delegate_task")


def build_system_prompt(date="Monday, January 04, 2027", text="You are Hermes."):
    offset = datetime.now().astimezone().strftime("%:z")
    return f"{text}\n\nConversation started: {date} (UTC{offset})\nModel: m\nPlatform: cli"


def build_tools(*names, description=""):
    return [
        {"type": "function", "function": {"name": name, "description": description}}
        for name in names
    ]


def record_session(directory, *, model, prompt=None, tools=None, version="1.0.7", **columns):
    """Add a session, which by default started after every file in `directory` was written."""
    session_id = uuid.uuid4().hex
    tool_list = {"version": version, "tools": tools or build_tools(*DEFAULT_TOOLS)}
    row = {
        "id": session_id,
        "source": "local",
        "created_source": "cli",
        "model": model,
        "cwd": "",
        "started_at": time.time() + 5,
        "system_prompt_hash": f"{session_id}-prompt",
        "tool_names": f"{session_id}-tools",
        **columns,
    }
    texts = [
        (row["system_prompt_hash"], prompt or build_system_prompt()),
        (row["tool_names"], json.dumps(tool_list)),
    ]
    with closing(sqlite3.connect(directory / "state.db")) as connection, connection:
        connection.executescript(SCHEMA)
        connection.executemany("insert into system_prompts values (?, ?)", texts)
        placeholders = ", ".join("?" * len(row))
        statement = f"insert into sessions ({', '.join(row)}) values ({placeholders})"
        connection.execute(statement, list(row.values()))
