"""A temporary directory that, with the processes started in it, does not outlive this process."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import locket

from profman.verification import scratch_cleanup

_PREFIX = "profman-rehearsal-"
_LOCK = "lock"
_OWNED = "owned"
"""Created once `_LOCK` is held. Without it, a free lock may mean that the owner is starting."""
_UNOWNED_MAX_AGE_SECONDS = 600

# A separate session keeps the terminal's signals, such as SIGQUIT, from killing the watchdog too.
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}


class ScratchDirectory:
    """A temporary directory and its processes, which `close` removes.

    If `close` is not called, the watchdog removes them, or else `remove_abandoned_directories`.
    """

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._close_lock = threading.Lock()
        self._is_closed = False
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._owner_lock = locket.lock_file(self.path / _LOCK)
        self._owner_lock.acquire()
        try:
            (self.path / _OWNED).touch()
            self._watchdog = _start_watchdog(self.path)
        except BaseException:
            self.close()
            raise

    def start_process(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str],
        output_path: Path,
        working_directory: Path | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start `command` with both output streams in `output_path`, by default in its directory."""
        with self._close_lock:
            if self._is_closed:
                raise FileNotFoundError(f"The scratch directory {self.path} is closed.")
            with open(output_path, "wb") as output:
                process = subprocess.Popen(
                    command,
                    env=environment,
                    cwd=working_directory or output_path.parent,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    **_DETACHED,
                )
            self._processes.append(process)
            scratch_cleanup.register_process(self.path, process.pid)
        return process

    def write_files(self, directory: Path, contents: Mapping[str, bytes | None]) -> None:
        """Write `contents` under `directory`. After `close` this fails, and recreates nothing."""
        with self._close_lock:
            if self._is_closed:
                raise FileNotFoundError(f"The scratch directory {self.path} is closed.")
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name, data in contents.items():
                path = directory / name
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(data)

    def close(self) -> None:
        with self._close_lock:
            self._is_closed = True
        self._owner_lock.release()
        scratch_cleanup.purge_directory(self.path)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        for process in self._processes:
            process.poll()


def remove_abandoned_directories() -> None:
    """Purge this user's scratch directories whose owner process has ended."""
    for directory in Path(tempfile.gettempdir()).resolve().glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if _is_abandoned(directory):
                scratch_cleanup.purge_directory(directory)


def _is_abandoned(directory: Path) -> bool:
    if directory.is_symlink() or not directory.is_dir():
        return False
    status = directory.stat()
    if sys.platform != "win32" and status.st_uid != os.getuid():
        return False
    if not (directory / _OWNED).exists():
        return time.time() - status.st_mtime > _UNOWNED_MAX_AGE_SECONDS
    try:
        with locket.lock_file(directory / _LOCK, timeout=0):
            return True
    except locket.LockError:
        return False


def _start_watchdog(directory: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", scratch_cleanup.__name__, directory],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **_DETACHED,
    )
