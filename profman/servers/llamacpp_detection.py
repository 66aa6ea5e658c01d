"""Detect a llama-server at a loopback URL, as Hermes does."""

from contextlib import closing
from typing import Any

from profman.findings import ProfmanError
from profman.formats import keypath
from profman.hermes.llamacpp import PortStatus
from profman.servers.client import ApiEndpoint, Client


def probe_port(url: str, transport: Any = None) -> PortStatus:
    """Return whether a llama-server at `url` is open, locked or absent. No API key is sent."""
    endpoint = ApiEndpoint(url)
    with closing(Client(transport)) as client:
        try:
            response = client.send_request(endpoint, f"{endpoint.root_url}/props")
        except ProfmanError:
            return "absent"
    if response.status == 401:
        return "locked"
    is_llama_server = response.status == 200 and keypath.get_value(response.data, ("build_info",))
    return "open" if is_llama_server else "absent"
