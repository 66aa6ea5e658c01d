"""Detect and control Hermes's gateways: a profile's dedicated one, and the root's shared one."""

import json
import time
from contextlib import suppress
from pathlib import Path

lazy import psutil

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, create_error
from profman.fixes.fix import build_external_fix
from profman.hermes.layout import DEFAULT
from profman.store import locks
from profman.store.gateway_socket import send_request
from profman.store.root import Root

RELEASE_TIMEOUT_SECONDS = 60.0

_STATE_FILE = "gateway_state.json"
_CLOCK_TOLERANCE_SECONDS = 5
_POLL_SECONDS = 0.1
_WINDOWS_LOCK_OFFSET = 1024 * 1024


def find_dedicated_pid(directory: Path) -> int | None:
    """Return the process id of the gateway that was started in `directory`, if it is running."""
    for record in (directory / "gateway.pid", directory / _STATE_FILE):
        if record.is_file() and (pid := _read_live_pid(record)):
            return pid
    return None


def find_shared_pid(root: Root, name: str) -> int | None:
    """Return the process id of the root's gateway, if it is running and serves profile `name`."""
    record = root.path / _STATE_FILE
    with suppress(OSError, ValueError, KeyError, TypeError):
        if name in json.loads(record.read_bytes())["served_profiles"]:
            return _read_live_pid(record)
    return None


def _read_live_pid(record: Path) -> int | None:
    try:
        data = json.loads(record.read_bytes())
        process = psutil.Process(int(data["pid"] if isinstance(data, dict) else data))
        # A process that started after the record was written has reused the process id.
        is_reused = process.create_time() > record.stat().st_mtime + _CLOCK_TOLERANCE_SECONDS
        return None if is_reused or process.status() == psutil.STATUS_ZOMBIE else process.pid
    except FileNotFoundError, ValueError, KeyError, TypeError, OverflowError, psutil.NoSuchProcess:
        return None


def require_releasable_profile(root: Root, directory: Path) -> None:
    """Raise `ProfmanError` if a gateway without release support uses the profile in `directory`."""
    name = directory.name
    if pid := find_dedicated_pid(directory):
        message = f"The gateway of {name} is running, as process {pid}."
        raise create_error(
            FindingCode.GATEWAY_RUNNING,
            message,
            build_external_fix("hermes", "-p", name, "gateway", "stop"),
        )
    if root.rules.is_legacy and (pid := find_shared_pid(root, name)):
        message = f"The gateway that serves {name} is running, as process {pid}."
        raise create_error(
            FindingCode.GATEWAY_RUNNING,
            message,
            build_external_fix("hermes", "-p", DEFAULT, "gateway", "stop"),
        )


def check_profile_idle(root: Root, name: str) -> list[Finding]:
    """Return an error if the shared gateway runs work for `name`, which a move would interrupt."""
    result = send_request(root.path, "active-work", profile=name) or {}
    if result.get("profile") != name or not result.get("active_agents"):
        return []
    message = f"Hermes is running a turn or a job of {name}, which this operation would interrupt."
    return [
        build_error(
            FindingCode.GATEWAY_RUNNING,
            message,
            "Wait for the turn or job to finish, or add --force.",
        ).with_location(name)
    ]


def release_profile(root: Root, name: str) -> None:
    """Request that the shared gateway release profile `name`, and wait until its files are closed.

    Nothing is written, so the gateway serves the profile again at its next scan.
    """
    deadline = time.monotonic() + RELEASE_TIMEOUT_SECONDS
    is_requested = False
    while _is_in_use(root, name):
        if time.monotonic() >= deadline:
            message = (
                f"The gateway did not release {name} (timeout: {RELEASE_TIMEOUT_SECONDS:g} s)."
            )
            fix = f"Retry, or stop the gateway first: hermes -p {DEFAULT} gateway stop"
            raise create_error(FindingCode.GATEWAY_RUNNING, message, fix)
        if not is_requested:
            # A gateway that is still starting answers with an error, or not at all.
            result = send_request(root.path, "unserve-profile", name=name)
            is_requested = result is not None and "error" not in result
        time.sleep(_POLL_SECONDS)


def _is_in_use(root: Root, name: str) -> bool:
    if locks.is_locked(root.get_profile_directory(name) / "gateway.lock", _WINDOWS_LOCK_OFFSET):
        return True
    return find_shared_pid(root, name) is not None


def rescan_profiles(root: Root) -> None:
    """Request that the shared gateway, if it is running, reload the list of profiles."""
    send_request(root.path, "rescan-profiles")
