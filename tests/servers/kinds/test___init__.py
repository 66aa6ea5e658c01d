"""Tests of `profman.servers.kinds`."""

import pkgutil

from profman.servers import kinds
from profman.servers.server import Server


def test_kinds_lists_every_server_subclass_of_package():
    modules = [
        pkgutil.resolve_name(module.name)
        for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
    ]
    defined = {
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Server)
    }
    assert {kind.__name__ for kind in defined} - {"Server", "HostedProvider"} == {
        kind.__name__ for kind in kinds.KINDS
    }


def test_native_ollama_is_tried_before_proxied_ollama():
    assert kinds.KINDS.index(kinds.Ollama) < kinds.KINDS.index(kinds.ProxiedOllama)
