"""Shared fixtures. Each test has its own home, and can connect only to servers that it started."""

import json
import os
import signal
import socket
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from socketserver import TCPServer

import pytest

from profman import Profman
from profman.cli.main import run_cli
from profman.simulator import SimulatedModel, Simulator
from tests.fake_checkout import write_code
from tests.helpers.teams import create_members
from tests.helpers.usage import UsageWriter
from tests.support import (
    ALLOWED_PORTS,
    CURRENT_HERMES_VERSION,
    LEGACY_HERMES_VERSION,
    Home,
    find_free_port,
)

_WINDOWS_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "WINE")
_KEPT_VARIABLES = (
    *_WINDOWS_VARIABLES,
    "PROFMAN_TEST",
    "PYTEST",
    "TEMP",
    "TMP",
    "CI",
    "LANG",
    "COVERAGE",
)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        if not name.startswith(_KEPT_VARIABLES):
            monkeypatch.delenv(name)
    user_directory = tmp_path / "user"
    working_directory = tmp_path / "work"
    user_directory.mkdir()
    working_directory.mkdir()
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(user_directory))
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), os.defpath]))
    monkeypatch.setenv("PROFMAN_CONFIG_DIR", str(user_directory / "profman"))
    monkeypatch.setenv("PROFMAN_SERVERS", f"127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(tmp_path / "managed"))
    monkeypatch.setattr("profman.hermes.llamacpp.DEFAULT_PORT", find_free_port())
    monkeypatch.chdir(working_directory)

    blocked_addresses = []
    resolve = socket.getaddrinfo

    def resolve_allowed_address(host, port, *arguments, **options):
        if host not in ("127.0.0.1", "localhost") or port not in ALLOWED_PORTS:
            blocked_addresses.append((host, port))
            raise OSError(f"The tests may not connect to {host}:{port}.")
        return resolve(host, port, *arguments, **options)

    def activate_and_allow_port(server):
        ALLOWED_PORTS.add(server.server_address[1])
        activate_server(server)

    activate_server = TCPServer.server_activate
    monkeypatch.setattr(TCPServer, "server_activate", activate_and_allow_port)
    monkeypatch.setattr(socket, "getaddrinfo", resolve_allowed_address)
    yield
    assert not blocked_addresses


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "user" / ("hermes" if sys.platform == "win32" else ".hermes"))


@pytest.fixture
def pm(home):
    return Profman(home.path)


@pytest.fixture
def offline(home):
    return Profman(home.path, offline=True)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start_server(*models, make=Simulator, **options):
            return stack.enter_context(make(*models, **options))

        yield start_server


@pytest.fixture
def ollama(serve, monkeypatch):
    """A simulated Ollama server, which profman's server discovery also finds."""
    server = serve(
        SimulatedModel("thinker:30b"),
        SimulatedModel("roomy", num_ctx=65536),
        SimulatedModel("plain", num_ctx=65536, capabilities=("completion", "tools")),
        SimulatedModel("small", max_context_length=32768),
    )
    monkeypatch.setenv("PROFMAN_SERVERS", server.url)
    return server


@pytest.fixture
def liam(home, ollama):
    return home.create_local_profile("liam", ollama.url, "plain")


@pytest.fixture
def team_members(home, ollama):
    """The profile `router` with the delegation plugin, and `coder`, `writer` and `critic`."""
    create_members(home, ollama.url)


@pytest.fixture
def on_hermes(monkeypatch):
    """A function that sets the Hermes version that profman detects. By default, it detects none."""
    return partial(monkeypatch.setenv, "PROFMAN_HERMES_VERSION")


@pytest.fixture
def old_hermes(on_hermes):
    on_hermes(LEGACY_HERMES_VERSION)


@pytest.fixture(params=[LEGACY_HERMES_VERSION, ""], ids=["0.19", "none found"])
def old_or_no_hermes(request, on_hermes):
    on_hermes(request.param)


@pytest.fixture
def later_hermes(on_hermes):
    on_hermes(CURRENT_HERMES_VERSION)


@pytest.fixture
def interruptible():
    """Enable the signals that child processes would ignore if the tests run under nohup."""
    numbers = (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def hermes_on_path(tmp_path):
    script = tmp_path / "bin" / ("hermes.bat" if sys.platform == "win32" else "hermes")
    script.parent.mkdir()
    script.write_text('#!/bin/sh\necho "$HERMES_HOME" "$@"\n')
    script.chmod(0o755)
    return script


@dataclass
class CliResult:
    """The exit code and output of one CLI invocation."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


@pytest.fixture
def cli(capsys, home):
    def invoke_cli(*arguments):
        capsys.readouterr()
        code = run_cli([str(argument) for argument in arguments])
        return CliResult(code, *capsys.readouterr())

    return invoke_cli


def pytest_generate_tests(metafunc):
    if "published" in metafunc.fixturenames:
        directory = os.environ.get("PROFMAN_TEST_CONFIGS")
        files = sorted(Path(directory).resolve().glob("*.yaml")) if directory else []
        skip = pytest.mark.skip(
            reason="PROFMAN_TEST_CONFIGS is not set to a directory of published configs"
        )
        cases = [pytest.param(file, id=file.name) for file in files]
        metafunc.parametrize("published", cases or [pytest.param(None, marks=skip)])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"hermes", "current_hermes"} & set(item.fixturenames):
            item.add_marker("real_hermes")
        if "ollama_url" in item.fixturenames:  # one worker, so that the models are built once
            item.add_marker(pytest.mark.xdist_group("ollama"))


@pytest.fixture
def checkout(home):
    """A Hermes source installation under the root. Importing its code raises `SystemExit`."""
    return write_code(home.path / "hermes-agent")


@pytest.fixture
def usage(home, ollama):
    """A writer of real turns for the profile `p`, whose model is `m` with max_tokens 256."""
    ollama.models["m:latest"] = SimulatedModel("m", num_ctx=65536, weights="m")
    providers = {
        "limit": {"base_url": ollama.url, "extra_body": {"max_tokens": 256}},
        "custom": {"models": {"m": {"stale_timeout_seconds": 60}}},
    }
    home.create_local_profile(
        "p", ollama.url, "m", extra={"providers": providers}, context_length=65536
    )
    return UsageWriter(home.get_directory("p"))
