"""Kill the processes of a scratch directory, and remove it.

Run as a program, this is the watchdog: it purges the directory in its argument when its standard
input reaches end of file, which happens however the parent process ends.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

lazy import psutil

lazy from profman.store import files

_PROCESS_LIST = "processes"
_HOME_VARIABLES = ("HOME", "HERMES_HOME")
_SOCKET_POINTERS = "*/gateway.sock.path"
_SOCKET_DIRECTORY_PREFIX = "hermes-gw-"
_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 0.02


def register_process(directory: Path, pid: int) -> None:
    """Record `pid` for `purge_directory`, with its start time, since process ids are reused."""
    with suppress(psutil.NoSuchProcess), open(directory / _PROCESS_LIST, "a") as process_list:
        process_list.write(f"{_identify_process(psutil.Process(pid))}\n")


def purge_directory(directory: Path) -> None:
    """Kill every process that belongs to `directory`, then remove it."""
    kill_processes(directory)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        # Windows keeps a file locked for a moment after its process has ended.
        with suppress(OSError):
            _remove_external_sockets(directory)
            files.remove_tree(directory)
            return
        time.sleep(_POLL_SECONDS)


def kill_processes(directory: Path) -> None:
    """Kill the processes of `directory` until none is left, since one may start another."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while processes := _find_processes(directory):
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        if time.monotonic() > deadline:
            return
        time.sleep(_POLL_SECONDS)


def _identify_process(process: psutil.Process) -> str:
    return f"{process.pid} {process.create_time()}"


def _find_processes(directory: Path) -> set[psutil.Process]:
    """Return the live processes that are registered or have their home in `directory`.

    Their descendants are included. The home identifies a gateway that has detached itself.
    """
    registered = []
    with suppress(OSError):
        registered = (directory / _PROCESS_LIST).read_text(errors="replace").splitlines()
    matches = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if _identify_process(process) in registered or _has_home_in(process, directory):
                matches.add(process)
                matches.update(process.children(recursive=True))
    return {process for process in matches if process.pid != os.getpid() and _is_alive(process)}


def _has_home_in(process: psutil.Process, directory: Path) -> bool:
    environment = process.environ()
    homes = (Path(environment.get(name, "")) for name in _HOME_VARIABLES)
    return any(home.is_relative_to(directory) for home in homes)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _remove_external_sockets(directory: Path) -> None:
    """Remove the gateway sockets that are outside `directory`.

    If its home path is too long for a socket, a gateway binds one elsewhere and records its path.
    """
    for pointer in directory.glob(_SOCKET_POINTERS):
        socket_path = Path(os.fsdecode(pointer.read_bytes()).strip())
        if socket_path.parent.name.startswith(_SOCKET_DIRECTORY_PREFIX):
            with suppress(OSError):
                if socket_path.is_socket():
                    socket_path.unlink()
                socket_path.parent.rmdir()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    purge_directory(Path(sys.argv[1]))
