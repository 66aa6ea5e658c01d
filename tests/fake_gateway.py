"""A fake of Hermes 1.0's shared gateway: its control socket, state file and profile locks."""

import json
import os
import socketserver
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest


class FakeGateway:
    """A context manager that serves the control socket of `home`, and records its requests."""

    def __init__(self, home):
        self.home = home
        self.requests = []
        self.busy_profiles = set()
        self.ignores_unserve = False
        self.lock_files = {}
        self._fcntl = pytest.importorskip("fcntl")
        self._exit_stack = ExitStack()

    def __enter__(self):
        gateway = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                request = json.loads(self.rfile.readline())
                result = gateway.handle_request(request["verb"], request["params"])
                self.wfile.write(json.dumps({"ok": True, "result": result}).encode() + b"\n")

        class Server(socketserver.UnixStreamServer):
            def server_activate(self):
                self.socket.listen()

        # The path of a test's directory exceeds the length limit of a Unix socket.
        directory = self._exit_stack.enter_context(tempfile.TemporaryDirectory())
        socket_path = Path(directory, "control.sock")
        server = self._exit_stack.enter_context(Server(str(socket_path), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self._exit_stack.callback(server.shutdown)
        (self.home.path / "gateway.sock.path").write_text(str(socket_path))
        self._rescan_profiles()
        return self

    def __exit__(self, *_):
        self._exit_stack.close()

    @property
    def served(self):
        return sorted(self.lock_files)

    def list_names(self, verb):
        return [parameters["name"] for other, parameters in self.requests if other == verb]

    def handle_request(self, verb, parameters):
        self.requests.append((verb, parameters))
        if verb == "active-work":
            name = parameters["profile"]
            return {"profile": name, "active_agents": int(name in self.busy_profiles)}
        if verb == "unserve-profile" and not self.ignores_unserve:
            self._fcntl.flock(self.lock_files.pop(parameters["name"]), self._fcntl.LOCK_UN)
            self._write_state()
        if verb == "rescan-profiles":
            self._rescan_profiles()
        return {"ok": True}

    def _rescan_profiles(self):
        """Serve the new profiles. A served one whose directory was moved is created again."""
        profiles = self.home.path / "profiles"
        for name in self.lock_files:
            (profiles / name).mkdir(exist_ok=True)
        for directory in profiles.glob("[!.]*"):
            is_deleted = (profiles / ".deleted" / directory.name).exists()
            if not is_deleted and directory.name not in self.lock_files:
                file = self._exit_stack.enter_context((directory / "gateway.lock").open("a"))
                self._fcntl.flock(file, self._fcntl.LOCK_EX)
                self.lock_files[directory.name] = file
        self._write_state()

    def _write_state(self):
        state = {"pid": os.getpid(), "served_profiles": ["default", *self.served]}
        (self.home.path / "gateway_state.json").write_text(json.dumps(state))
