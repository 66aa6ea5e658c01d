"""The `stats` table of `tests.benchmark`: `stats` and `hermes insights` on one large store."""

import json
import random
import sqlite3
import statistics
import time
import uuid
from contextlib import closing
from datetime import datetime

from tests.helpers.usage import TOOL_CALL, TURNS, build_reply, build_request_line

TURN_COUNT = 100_000
TURNS_PER_SESSION = 10
PERIOD_SECONDS = 29 * 86_400
LOG_FILES = ("agent.log.3", "agent.log.2", "agent.log.1", "agent.log")
LOGGED_TURNS_PER_FILE = 1170
"""About 5 MB, the size at which Hermes rotates the file."""
OTHER_LOG_LINES = [f"Another line of the turn, {'x' * 90}"] * 16
ANSWER = build_reply("An answer. " * 40, reasoning="A thought. " * 40)
CALL = {"id": "call_0", "function": {"name": "terminal", "arguments": '{"command": "ls"}'}}
TOOL_TURN = [
    TOOL_CALL | {"tool_calls": json.dumps([CALL])},
    {"role": "tool", "content": "An output. " * 60, "tool_name": "terminal"},
    ANSWER,
]
# 70% plain turns, 25% with a tool call, and 5% failures.
TURN_MIX = [
    *[([ANSWER], [build_request_line()])] * 70,
    *[(TOOL_TURN, [build_request_line()] * 2)] * 25,
    *(TURNS[kind] for kind in ("truncated", "empty", "timeout", "error", "takeover")),
]
MESSAGE_COLUMNS = (
    *("session_id", "role", "content", "timestamp", "tool_calls", "tool_name", "finish_reason"),
    *("reasoning", "display_kind", "display_metadata", "message_uid"),
)


def fill_store(directory, turn_count):
    """Add `turn_count` turns to the database that Hermes made in `directory`, and fill its logs."""
    generator = random.Random(0)
    start_time = time.time() - PERIOD_SECONDS
    lines_by_file = {name: [] for name in LOG_FILES}
    with closing(sqlite3.connect(directory / "state.db")) as connection, connection:
        connection.execute("pragma cache_size = -4000000")  # KiB; the indexes have random keys
        connection.execute("pragma synchronous = off")
        # The triggers fill the full-text index, which neither command reads.
        triggers = connection.execute(
            "select name, sql from sqlite_master where type = 'trigger'"
        ).fetchall()
        for name, _ in triggers:
            connection.execute(f"drop trigger {name}")
        for index in range(turn_count):
            turn_time = start_time + index * PERIOD_SECONDS / turn_count
            history_length = index % TURNS_PER_SESSION
            if not history_length:
                session_id = insert_session(connection, turn_time)
            messages, lines = generator.choice(TURN_MIX)
            insert_turn(connection, session_id, turn_time, messages)
            file_age = (turn_count - 1 - index) // LOGGED_TURNS_PER_FILE
            if file_age < len(LOG_FILES):
                log_lines = format_log_lines(session_id, turn_time, history_length, lines)
                lines_by_file[LOG_FILES[-1 - file_age]] += log_lines
        for _, statement in triggers:
            connection.execute(statement)
    for name, lines in lines_by_file.items():
        (directory / "logs" / name).write_text("".join(lines), encoding="utf-8")


def insert_session(connection, start_time):
    session_id = f"local-{uuid.uuid4().hex * 2}"
    connection.execute(
        "insert into sessions (id, source, model, started_at, input_tokens, output_tokens, billing_provider)"
        " values (?, 'cli', 'm', ?, 30000, 500, 'custom')",
        [session_id, start_time],
    )
    return session_id


def insert_turn(connection, session_id, start_time, messages):
    question = {"role": "user", "content": "A question. " * 10}
    placeholders = ", ".join("?" * len(MESSAGE_COLUMNS))
    for index, message in enumerate([question, *messages]):
        row = {"session_id": session_id, "timestamp": start_time + index / 2, **message}
        row["message_uid"] = uuid.uuid4().hex
        connection.execute(
            f"insert into messages ({', '.join(MESSAGE_COLUMNS)}) values ({placeholders})",
            [row.get(name) for name in MESSAGE_COLUMNS],
        )


def format_log_lines(session_id, start_time, history_length, lines):
    moment = datetime.fromtimestamp(start_time).isoformat(" ", "milliseconds").replace(".", ",")
    start = (
        f"conversation turn: session={session_id} model=m provider=custom history={history_length}"
    )
    return [
        f"{moment} INFO [{session_id}] agent.conversation_loop: {line}\n"
        for line in (start, *lines, *OTHER_LOG_LINES)
    ]


def print_stats_table(context, create_home, profman):
    """Print the median seconds and the peak memory of both commands, at two sizes."""
    print("| Turns | `profman stats` | `hermes insights` | Ratio |\n|--:|--:|--:|--:|")
    for turn_count in (TURN_COUNT, 10 * TURN_COUNT):
        scratch_home = create_home(context)
        scratch_home.run(context.hermes, "-p liam -z Hello")
        scratch_home.stop_gateway()
        fill_store(scratch_home.root / "profiles/liam", turn_count)
        commands = [
            (profman, "stats liam --since 30d"),
            (context.hermes, "-p liam insights --days 30"),
        ]
        _, *rounds = [
            [scratch_home.run(*command) for command in commands]
            for _ in range(1 + context.repeat_count)
        ]
        seconds, cells = [], []
        for results in zip(*rounds, strict=True):
            durations, peaks = zip(*results, strict=True)
            seconds.append(statistics.median(durations))
            cells.append(f"{seconds[-1]:.2f} s, {max(peaks):.0f} MB")
        print(
            f"| {turn_count:,} | {' | '.join(cells)} | {seconds[1] / seconds[0]:.1f}x |", flush=True
        )
