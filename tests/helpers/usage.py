"""Write turns to a profile's database and log, in the formats of `tests/recordings/usage-*.json`."""

import json
import re
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import datetime
from pathlib import Path

RECORDINGS = Path(__file__).parents[1] / "recordings"
RECORDED_COLUMNS = {
    "sessions": ("id", "source", "model", "parent_session_id", "model_config"),
    "messages": (
        *("id", "session_id", "role", "content", "timestamp", "tool_calls", "finish_reason"),
        *("reasoning", "message_uid", "platform_message_id", "display_kind", "display_metadata"),
        "_compressed_summary",
    ),
    "session_model_usage": ("session_id", "model", "task", "api_call_count", "last_seen"),
}
_SHORTENED_COLUMNS = {
    "content": "substr(content, 1, 60)",
    "model_config": "case when instr(model_config, '_delegate_from') then model_config end",
}
_RECORDED_LOGGERS = re.compile(r"\] agent\.(turn_context|conversation_loop|chat_completion\w+): ")


def read_recording(directory):
    """Return the rows and the log lines that `stats` reads from the profile in `directory`."""
    tables = {}
    with closing(sqlite3.connect(directory / "state.db")) as connection:
        for table, columns in RECORDED_COLUMNS.items():
            present = {row[1] for row in connection.execute(f"pragma table_info({table})")}
            names = [name for name in columns if name in present]
            expressions = ", ".join(_SHORTENED_COLUMNS.get(name, name) for name in names)
            tables[table] = [names, *connection.execute(f"select {expressions} from {table}")]
    lines = (directory / "logs/agent.log").read_text(encoding="utf-8").splitlines()
    log = [line for line in lines if _RECORDED_LOGGERS.search(line)]
    return {
        "tables": tables,
        "log": [re.sub(r" (base_url|thread|id)=\S+", "", line) for line in log],
    }


def restore_recording(directory, recording):
    with closing(sqlite3.connect(directory / "state.db")) as connection, connection:
        for table, (names, *rows) in recording["tables"].items():
            connection.execute(f"create table {table} ({', '.join(names)})")
            connection.executemany(
                f"insert into {table} values ({', '.join('?' * len(names))})", rows
            )
    (directory / "logs").mkdir()
    (directory / "logs/agent.log").write_text("\n".join(recording["log"]), encoding="utf-8")


def build_reply(content="Done.", finish_reason="stop", **columns):
    return {"role": "assistant", "content": content, "finish_reason": finish_reason, **columns}


def build_failed_reply(code, error):
    metadata = json.dumps({"error": error, "error_surface": {"code": code}})
    return build_reply(
        "Not processed.", None, display_kind="failed_turn", display_metadata=metadata
    )


def build_request_line(model="m", prompt=3000, completion=50, first_token=2.0):
    return (
        f"API call #1: model={model} provider=custom in={prompt} out={completion} "
        f"total={prompt + completion} latency=3.0s hdr=0.01s ttft={first_token:.2f}s first=text"
    )


def build_truncation_line(completion=256, limit=256):
    return f"API call #1 truncated: finish_reason=length out={completion} cap={limit} model=m"


def build_error_line(error_type):
    return (
        f"API call failed (attempt 1/1) error_type={error_type} provider=custom model=m summary=x"
    )


STALE_LINE = "Stream stale for 61s (threshold 60s) — no chunks received. model=m"
TAKEOVER_LINE = "Fallback activated: m → spare (custom)"
TOOL_CALL = build_reply("", "tool_calls", tool_calls="[]")
# The messages after the user's, and the log lines after the start of the turn.
TURNS = {
    "good": ([build_reply(reasoning="x" * 400)], [build_request_line()]),
    "tools": ([TOOL_CALL, TOOL_CALL, build_reply()], [build_request_line()] * 3),
    "truncated": ([build_failed_reply("truncated", "Truncated.")], [build_truncation_line()]),
    "empty": (
        [build_reply("(empty)", None)],
        ["Empty response (no content or reasoning) after 1 retries. model=m"],
    ),
    "thinking": (
        [build_reply("(empty)", None)],
        ["Empty response (reasoning but no visible content) — retry 1/3 in 5.0s (model=m)"],
    ),
    "timeout": (
        [build_failed_reply("timeout", "Connection error.")],
        [STALE_LINE, build_error_line("APIConnectionError")],
    ),
    "down": (
        [build_failed_reply("timeout", "Connection error.")],
        [build_error_line("APIConnectionError")],
    ),
    "error": (
        [build_failed_reply("server_error", "HTTP 500")],
        [build_error_line("InternalServerError")],
    ),
    "takeover": ([build_reply()], [STALE_LINE, TAKEOVER_LINE, build_request_line("spare")]),
}


class UsageWriter:
    """Appends turns of the model `m` to the profile in `directory`, ten seconds apart."""

    def __init__(self, directory, age_seconds=3600, log_offset=0):
        self.database = directory / "state.db"
        self.log = directory / "logs/agent.log"
        self.log.parent.mkdir(exist_ok=True)
        self.time = time.time() - age_seconds
        self.log_offset = log_offset
        with closing(sqlite3.connect(self.database)) as connection:
            for table, columns in RECORDED_COLUMNS.items():
                definition = ", ".join(columns).replace(
                    "id,", "id integer primary key,", table == "messages"
                )
                connection.execute(f"create table if not exists {table} ({definition})")
        self.start_session()

    def start_session(self, source="cli", parent_session_id=None, model_config=None):
        self.session_id = uuid.uuid4().hex
        self.history_length = 0
        row = {"id": self.session_id, "source": source, "model": "m", "model_config": model_config}
        self.insert_row("sessions", **row, parent_session_id=parent_session_id)

    def insert_row(self, table, **row):
        statement = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("pragma synchronous = off")
            connection.execute(statement, list(row.values()))

    def add_message(self, **columns):
        """Store a message, and return its row."""
        row = {"timestamp": self.time, "message_uid": uuid.uuid4().hex, **columns}
        self.insert_row("messages", **row, session_id=self.session_id)
        return row

    def add_log_line(self, message):
        moment = datetime.fromtimestamp(self.time + self.log_offset)
        prefix = moment.isoformat(" ", "milliseconds").replace(".", ",")
        with self.log.open("a", encoding="utf-8") as file:
            file.write(f"{prefix} INFO [{self.session_id}] agent.conversation_loop: {message}\n")

    def add_turn(self, messages, lines, prompt="A private question", model="m"):
        """Store a turn. If `lines` is None, it is not logged."""
        self.add_message(role="user", content=prompt)
        self.time += 1
        if lines is not None:
            start = f"conversation turn: session={self.session_id} model={model} provider=custom"
            self.add_log_line(f"{start} platform=cli history={self.history_length} msg={prompt!r}")
            for line in lines:
                self.add_log_line(line)
        self.time += 1
        for message in messages:
            self.add_message(**message)
        self.time += 8
        self.history_length += 2

    def add_turns(self, *kinds):
        for kind in kinds:
            self.add_turn(*TURNS[kind])


def read_stats(pm, **options):
    """Return the counts of the profile `p`."""
    return pm.stats("p", **options).profiles[0]


def list_fixes(pm):
    """Return the fix of each open problem of the profile `p`."""
    return [finding.fix for finding in pm.stats("p").findings if finding.level == "warning"]
