"""Open the database in which Hermes records a profile's sessions. profman never writes to it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import sqlite3

DATABASE = "state.db"


@contextmanager
def open_database(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yield a read-only connection to the database of the profile in `directory`.

    Raises `sqlite3.Error` if there is none.
    """
    uri = (directory / DATABASE).absolute().as_uri()
    connection = sqlite3.connect(f"{uri}?mode=ro", uri=True, check_same_thread=False)
    with closing(connection):
        connection.row_factory = sqlite3.Row
        yield connection
