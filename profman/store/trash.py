"""Name, list and describe the trashed directories of deleted profiles."""

import os
import time
from pathlib import Path
lazy import sqlite3

from profman.formats.text import format_count
from profman.hermes.layout import DEFAULT
from profman.store.hermes_database import DATABASE, open_database
from profman.store.root import Root


def generate_trash_path(root: Root, name: str) -> Path:
    """Return an unused trash path for profile `name`. The paths of one name sort by time."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    timestamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(seconds))
    return root.trash / f"{name}.{timestamp}.{nanoseconds:09}{os.urandom(1).hex()}"


def list_directories(root: Root) -> list[Path]:
    """Return the directories in the trash, sorted by profile name and then oldest first."""
    return sorted(root.trash.glob("[!.]*"))


def parse_profile_name(directory: Path) -> str:
    """Return the profile name in the name of the live or trashed `directory`."""
    return directory.name.partition(".")[0]


def get_profile_name(root: Root, directory: Path) -> str:
    """Return the name of the profile in `directory`, which may be that of `root` itself."""
    return DEFAULT if directory == root.path else parse_profile_name(directory)


def describe_contents(directory: Path) -> str:
    """Return the counts of chats, memories and skills in `directory`, which cannot be recreated."""
    transcript_count = sum(
        path.name != "sessions.json" for path in directory.glob("sessions/[!.]*")
    )
    counts = {
        "saved chat": max(count_sessions(directory), transcript_count),
        "memory file": len(list(directory.glob("memories/*.md"))),
        "skill": len(list(directory.glob("skills/**/SKILL.md"))),
    }
    return ", ".join(format_count(number, noun) for noun, number in counts.items())


def count_sessions(directory: Path) -> int:
    """Return the session count of the profile in `directory`, or 0 if it cannot be read."""
    if not (directory / DATABASE).exists():
        return 0
    try:
        with open_database(directory) as connection:
            return int(connection.execute("select count(*) from sessions").fetchone()[0])
    except sqlite3.Error:
        return 0
