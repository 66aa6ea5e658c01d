"""A client for the control socket of Hermes 1.0's gateway: one JSON line per request and reply."""

import json
import os
import sys
from pathlib import Path
from typing import Any
lazy import asyncio
lazy import hashlib
lazy import socket
lazy from concurrent.futures import ThreadPoolExecutor

TIMEOUT_SECONDS = 30.0
_MAX_REPLY_BYTES = 1024 * 1024


def send_request(home: Path, verb: str, **parameters: str) -> dict[str, Any] | None:
    """Send `verb` to the gateway of `home`. Return the result, or None if there is none."""
    request = {"protocol": 1, "id": 1, "verb": verb, "params": parameters}
    try:
        reply = json.loads(_exchange_line(home, json.dumps(request).encode() + b"\n"))
    except OSError, ValueError:
        return None
    if isinstance(reply, dict) and reply.get("ok") and isinstance(reply.get("result"), dict):
        return dict(reply["result"])
    return None


if sys.platform == "win32":

    def _exchange_line(home: Path, line: bytes) -> bytes:
        digest = hashlib.sha256(os.path.normcase(home.resolve()).encode()).hexdigest()
        pipe_name = rf"\\.\pipe\hermes-gateway-{digest[:16]}"
        # Only asyncio gives a pipe a timeout. The caller's thread may already run an event loop.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(asyncio.run, _exchange_on_pipe(pipe_name, line)).result()

    async def _exchange_on_pipe(pipe_name: str, line: bytes) -> bytes:
        loop: Any = asyncio.get_running_loop()
        reader = asyncio.StreamReader(_MAX_REPLY_BYTES)
        protocol = asyncio.StreamReaderProtocol(reader)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            transport, _ = await loop.create_pipe_connection(lambda: protocol, pipe_name)
            try:
                transport.write(line)
                return await reader.readline()
            finally:
                transport.close()

else:

    def _exchange_line(home: Path, line: bytes) -> bytes:
        for path in _list_socket_paths(home):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(TIMEOUT_SECONDS)
                if connection.connect_ex(os.fspath(path)):
                    continue
                connection.sendall(line)
                with connection.makefile("rb") as stream:
                    return stream.readline(_MAX_REPLY_BYTES)
        raise ConnectionRefusedError(f"No gateway control socket accepts connections for {home}.")

    def _list_socket_paths(home: Path) -> list[Path]:
        """Return the candidate socket paths for `home`.

        A pointer file supplies an alternative path, for example if `home` is too long for a socket.
        """
        paths = [home / "gateway.sock"]
        pointer = home / "gateway.sock.path"
        if pointer.is_file():
            paths.insert(0, Path(pointer.read_text(encoding="utf-8-sig").strip()))
        return [path for path in paths if path.is_socket()]
