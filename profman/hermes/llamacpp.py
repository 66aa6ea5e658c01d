"""Locate the server for `provider: llamacpp`, in Hermes 1.0's search order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from profman.formats import urls

DEFAULT_PORT = 8080
MANAGED_PORT = 18434
STATE_FILE = "runtimes/llamacpp/server.json"
DETECT_PORTS = ("local_runtime", "detect_ports")
ENABLED = ("local_runtime", "enabled")

Status = Literal["managed", "detected", "stopped", "missing", "unverified"]
PortStatus = Literal["open", "locked", "absent"]
"""Whether a port has a llama-server that needs no key, answers 401, or does neither."""


class ManagedServer(NamedTuple):
    """The record of the llama-server that Hermes starts and supervises."""

    url: str
    api_key: str
    is_running: bool


class ServerLocation(NamedTuple):
    """The server that a llamacpp route resolves to.

    The status `stopped` means that Hermes starts its managed server on demand, `missing` that no
    port has a server, and `unverified` that the ports were not probed. For these three, `url` is
    the most likely URL.
    """

    status: Status
    url: str
    api_key: str = ""


def _read_no_server() -> None:
    return None


@dataclass(frozen=True)
class LlamaCppLocator:
    """Locates the llama.cpp server, through callbacks that read its state file and probe ports."""

    read_managed_server: Callable[[], ManagedServer | None] = _read_no_server
    probe_url: Callable[[str], PortStatus] | None = None
    """None when offline."""

    def locate_server(
        self, ports: Sequence[int], *, managed_port: int | None, tuned_url: str
    ) -> ServerLocation:
        """Return the running managed server, or else the first usable server on `ports`.

        `managed_port` is None if the managed server is disabled. `tuned_url` is the URL that was last
        in use, which is preferred if no server is found.
        """
        managed = self.read_managed_server()
        if managed and managed.is_running:
            return ServerLocation("managed", managed.url, managed.api_key)
        candidates = [_build_url(port) for port in ports]
        for url in candidates:
            status = self.probe_url(url) if self.probe_url else "absent"
            if status == "open":
                return ServerLocation("detected", url)
            if status == "locked":
                break  # Hermes stops at the first server, even if that requires an API key
        if managed_port:
            return ServerLocation("stopped", managed.url if managed else _build_url(managed_port))
        likely_url = tuned_url if tuned_url in candidates else candidates[0]
        return ServerLocation("missing" if self.probe_url else "unverified", likely_url)


def _build_url(port: int) -> str:
    return f"http://127.0.0.1:{port}/v1"


def list_ports(detect_ports: object) -> list[int]:
    """Return the ports that Hermes probes, given the value of `local_runtime.detect_ports`."""
    configured_ports = detect_ports if isinstance(detect_ports, list) else []
    valid_ports = [
        int(port)
        for port in map(str, configured_ports)
        if urls.parse_origin(f"http://localhost:{port}") and port.isdecimal()
    ]
    return list(dict.fromkeys([DEFAULT_PORT, *valid_ports]))
