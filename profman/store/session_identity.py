"""Run Hermes commands that update the database rows of a renamed or deleted profile.

The requests are stored before the save, so that the next save runs those of a killed process.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple
lazy import sqlite3
lazy import subprocess
lazy import tempfile

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_warning, create_error
from profman.fixes.fix import Fix, build_external_fix
from profman.hermes.layout import DEFAULT
from profman.store import files, trash
from profman.store.gateway_socket import send_request
from profman.store.hermes_database import DATABASE, open_database
from profman.store.plan import MoveStep, Step
from profman.store.root import Root

TIMEOUT_SECONDS = 300

_QUEUE_FILE = "identity-requests.json"


class IdentityRequest(NamedTuple):
    """A queued rename or purge. It is stored as a JSON array, so the field order is fixed."""

    old_name: str
    new_name: str
    """Empty for a profile that is deleted."""
    is_restore: bool
    """Whether the profile comes from the trash, so that only its own database names it."""


def queue_requests(root: Root, steps: list[Step]) -> None:
    """Store a request for each move in `steps` of a profile that Hermes 1.0 has used."""
    requests = []
    for step in steps:
        if not isinstance(step, MoveStep) or step.build or not (step.source / DATABASE).exists():
            continue
        old_name = trash.parse_profile_name(step.source)
        new_name = step.path.name if step.path.parent == root.profiles else ""
        if old_name != new_name:
            requests.append(IdentityRequest(old_name, new_name, step.source.parent == root.trash))
    if requests and not root.rules.is_legacy:
        files.write_bytes(root.private_directory / _QUEUE_FILE, json.dumps(requests).encode())


def count_undelivered_replies(root: Root, name: str) -> int:
    """Return the number of queued replies that Hermes abandons when it purges profile `name`."""
    if not (root.path / DATABASE).exists() or root.rules.is_legacy:
        return 0
    query = "select * from delivery_obligations where state not in ('delivered', 'abandoned')"
    try:
        with open_database(root.path) as connection:
            rows = [dict(row) for row in connection.execute(query)]
    except sqlite3.Error:  # the table does not exist until a gateway has run
        return 0
    reply_count = 0
    for row in rows:
        has_profile_session = str(row.get("session_key")).startswith(f"agent:{name}:")
        if has_profile_session or row.get("adapter_profile") == name:
            reply_count += 1
    return reply_count


def run_queued_requests(root: Root) -> list[Finding]:
    """Run the stored requests whose move was saved. Return a warning for each that failed."""
    path = root.private_directory / _QUEUE_FILE
    if not path.exists():
        return []
    findings = []
    try:
        stored_requests = json.loads(path.read_bytes())
    except ValueError:
        message = f"{path} is not valid JSON."
        raise create_error(FindingCode.FILE_UNPARSABLE, message, f"Remove {path}.") from None
    for fields in stored_requests:
        request = IdentityRequest(*fields)
        if _is_applicable(root, request) and (reason := _run_request(root, request)):
            findings.append(_create_warning(root, request, reason))
    path.unlink()
    return findings


def _is_applicable(root: Root, request: IdentityRequest) -> bool:
    if request.new_name and not root.has_profile(request.new_name):
        return False
    if request.is_restore:
        return True
    if root.has_profile(request.old_name):
        return False
    return bool(request.new_name) or (root.path / DATABASE).exists()


def _run_request(root: Root, request: IdentityRequest) -> str:
    """Run `request`. Return the failure reason, or an empty string on success."""
    if not request.new_name:
        result = send_request(root.path, "purge-profile-identity", name=request.old_name)
        if result and result.get("ok"):
            return ""
    if not _is_old_name_reused(root, request):
        return _run_hermes(root.hermes.program, root.path, request)
    # In the real root, Hermes would also rename the routes of the profile that has the name now.
    with tempfile.TemporaryDirectory(
        prefix="profman-", ignore_cleanup_errors=True
    ) as temporary_root:
        link = Path(temporary_root, "profiles", request.new_name)
        try:
            link.parent.mkdir()
            link.symlink_to(root.get_profile_directory(request.new_name), target_is_directory=True)
        except OSError as cause:
            return f"no symbolic link could be created ({cause.strerror})"
        return _run_hermes(root.hermes.program, Path(temporary_root), request)


def _is_old_name_reused(root: Root, request: IdentityRequest) -> bool:
    return request.is_restore and root.has_profile(request.old_name)


def _run_hermes(program: Path | None, home: Path, request: IdentityRequest) -> str:
    if program is None:
        return "the hermes executable was not found"
    try:
        process = subprocess.run(
            [program, *_get_arguments(request)],
            env={**os.environ, "HERMES_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"hermes timed out (timeout: {TIMEOUT_SECONDS} s)"
    except OSError as cause:
        return f"{program} could not be started ({cause.strerror})"
    return f"hermes exited with status {process.returncode}" if process.returncode else ""


def _get_arguments(request: IdentityRequest) -> list[str]:
    if request.new_name:
        return ["-p", DEFAULT, "profile", "migrate-identity", request.old_name, request.new_name]
    return ["-p", DEFAULT, "profile", "purge-identity", request.old_name]


def _create_warning(root: Root, request: IdentityRequest, reason: str) -> Finding:
    message = f"Hermes's session records still use the name {request.old_name}: {reason}."
    fix = build_external_fix("hermes", *_get_arguments(request))
    if _is_old_name_reused(root, request):
        fix = Fix(t"Once no profile is named {request.old_name}, run: {fix}")
    return build_warning(FindingCode.IDENTITY_STALE, message, fix).with_location(
        request.new_name or request.old_name
    )
