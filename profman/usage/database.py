"""Query the sessions and messages in Hermes's database, whose schema differs between versions."""

import json
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
lazy import sqlite3

from profman.hermes.route import DELEGATE, MAIN
from profman.usage.messages import KNOWN_OPENINGS, ORDINARY_OPENING
from profman.usage.transcript import MessageRow, split_into_turns
from profman.usage.turns import Session

_REQUIRED_COLUMNS = {
    "sessions": ("id", "source", "model", "model_config", "parent_session_id"),
    "messages": (
        "id",
        "session_id",
        "role",
        "content",
        "timestamp",
        "tool_calls",
        "finish_reason",
        "reasoning",
    ),
}
_OPTIONAL_MESSAGE_COLUMNS = (
    "message_uid",
    "platform_message_id",
    "display_kind",
    "display_metadata",
    "_compressed_summary",
)
_SESSIONS_PER_BATCH = 1000
_PREFETCHED_BATCH_COUNT = 6
_OPENING_LENGTH = 40
_OPENING_KEY_LENGTH = 7
# The fields of `messages.Shape`. Before messages had a uid, compression gave its copies new
# timestamps, a microsecond apart.
_SHAPE_EXPRESSION = """
    role
    || '|' || case when tool_calls is null then coalesce(finish_reason, '') else 'tool_calls' end
    || '|' || coalesce({display_kind}, '')
    || case when {message_uid} is null and exists (
        select 1 from messages as adjacent
        where adjacent.id in (messages.id - 1, messages.id + 1)
            and abs(adjacent.timestamp - messages.timestamp) between 1e-7 and 1e-5
    ) then '|1' else '|' end
    || case when {_compressed_summary} then '|1' else '|' end
    || case when {platform_message_id} is null then '||' else '|1|' end
    || coalesce(case
        when {display_kind} = 'failed_turn' then {display_metadata}
        when substr(coalesce(content, ''), 1, :key_length) in (select value from json_each(:keys))
            then substr(content, 1, :opening_length)
        else :ordinary_opening
    end, '')
"""
# A batch is one JSON text, so that SQLite builds it without holding the interpreter's lock.
_BATCH_QUERY = """
    select max(position), '[' || group_concat('[' || session || ',' || message_rows || ']') || ']'
    from (
        select sessions.rowid as position,
            json_array(
                id, coalesce(model, ''),
                source = 'subagent' or instr(model_config, '"_delegate_from"'),
                parent_session_id
            ) as session,
            (
                select '[' || coalesce(group_concat(message_row), '') || ']' from (
                    select json_array(
                        {shape}, cast(timestamp * 1e6 as integer), {message_uid},
                        coalesce(length(cast(reasoning as blob)), 0)
                    ) as message_row
                    from messages
                    where session_id = sessions.id and role in ('user', 'assistant')
                    order by id
                )
            ) as message_rows
        from sessions
        where sessions.rowid > :position and exists (
            select 1 from messages where session_id = sessions.id and timestamp >= :start_time
        )
        order by sessions.rowid
        limit :session_count
    )
"""
_TIMES_QUERY = "select cast(timestamp * 1e6 as integer) from messages where session_id = ?"
_TIME_TYPE_QUERY = "select typeof(timestamp) from messages order by id desc limit 1"
_START_TIME_QUERY = "select min(timestamp) from messages where session_id = ?"
_TASKS_QUERY = """
    select task, model, sum(api_call_count) from session_model_usage
    where task != '' and last_seen >= ?
    group by task, model
"""


class UnknownSchemaError(Exception):
    """The database lacks a column that the counts depend on."""


class SessionDatabase:
    """The sessions of one profile. The constructor raises `UnknownSchemaError`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = None
        connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        for table, required_columns in _REQUIRED_COLUMNS.items():
            columns = self._list_columns(table)
            for name in required_columns:
                if name not in columns:
                    raise UnknownSchemaError(f"it has no column {table}.{name}")
        if connection.execute(_TIME_TYPE_QUERY).fetchone() == ("text",):
            raise UnknownSchemaError("messages.timestamp is not a number")
        columns = self._list_columns("messages")
        expressions = {
            name: name if name in columns else "null" for name in _OPTIONAL_MESSAGE_COLUMNS
        }
        shape = _SHAPE_EXPRESSION.format(**expressions)
        self._batch_query = _BATCH_QUERY.format(shape=shape, **expressions)

    @contextmanager
    def open_sessions(self, start_time: float) -> Iterator[Iterator[Session]]:
        """Yield the sessions that have a message since `start_time`, with all of their turns.

        A thread starts to query them at once, and stays a few batches ahead.
        """
        query_batch = partial(next, self._query_batches(start_time), None)
        with ThreadPoolExecutor(1) as executor:
            pending = deque(executor.submit(query_batch) for _ in range(_PREFETCHED_BATCH_COUNT))

            def iter_sessions() -> Iterator[Session]:
                while batch := pending.popleft().result():
                    pending.append(executor.submit(query_batch))
                    yield from self._parse_batch(batch)

            yield iter_sessions()

    def read_start_time(self, session_id: str) -> float | None:
        """Return the time of the first message of a session, or None if it has none."""
        row = self._connection.execute(_START_TIME_QUERY, [session_id]).fetchone()
        start_time: float | None = row[0]
        return start_time

    def count_task_requests(self, start_time: float) -> list[tuple[str, str, int]] | None:
        """Return the task, model and request count of each auxiliary task, or None if unrecorded.

        Hermes keeps one total for a session, which is included if it grew since `start_time`.
        """
        columns = self._list_columns("session_model_usage")
        if not columns >= {"task", "model", "api_call_count", "last_seen"}:
            return None
        return self._connection.execute(_TASKS_QUERY, [start_time]).fetchall()

    def _parse_batch(self, batch: str) -> Iterator[Session]:
        for (session_id, model, is_delegated, parent_id), rows in json.loads(batch):
            if parent_id and not is_delegated:
                rows = self._drop_inherited_rows(rows, parent_id)
            owner = DELEGATE if is_delegated else MAIN
            yield Session(session_id, model, owner, split_into_turns(rows))

    def _query_batches(self, start_time: float) -> Iterator[str]:
        """Yield the sessions as JSON texts, in the order of their row ids."""
        keys = [opening[:_OPENING_KEY_LENGTH] for opening in KNOWN_OPENINGS]
        parameters = {
            "position": 0,
            "start_time": start_time,
            "session_count": _SESSIONS_PER_BATCH,
            "keys": json.dumps(keys),
            "key_length": _OPENING_KEY_LENGTH,
            "opening_length": _OPENING_LENGTH,
            "ordinary_opening": ORDINARY_OPENING,
        }
        while True:
            position, batch = self._connection.execute(self._batch_query, parameters).fetchone()
            if batch is None:
                return
            parameters["position"] = position
            yield batch

    def _drop_inherited_rows(self, rows: list[MessageRow], parent_id: str) -> list[MessageRow]:
        """Return `rows` without those that a branch copied from the session `parent_id`."""
        parent_times = {time for (time,) in self._connection.execute(_TIMES_QUERY, [parent_id])}
        return [row for row in rows if row[1] not in parent_times]

    def _list_columns(self, table: str) -> set[str]:
        rows = self._connection.execute("select name from pragma_table_info(?)", [table])
        return {name for (name,) in rows}
