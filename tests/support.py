"""Helpers that the tests share."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import yaml

from profman import ProfmanError
from profman.hermes import versions
from profman.simulator import Response

PROJECT = Path(__file__).parents[1]
RECORDINGS = Path(__file__).with_name("recordings")
PROFMAN = [sys.executable, "-m", "profman"]
ALLOWED_PORTS = set()
LEGACY_HERMES_VERSION = "0.19.0"
CURRENT_HERMES_VERSION = "1.0.7"
LEGACY_RULES = versions.build_rules(LEGACY_HERMES_VERSION)

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX modes, links or signals"
)
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def find_free_port():
    """Return an unused loopback port, and allow the tests to connect to it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    ALLOWED_PORTS.add(port)
    return port


def create_unreachable_url():
    """Return a loopback URL at which no server listens."""
    return f"http://127.0.0.1:{find_free_port()}/v1"


@cache
def read_documented_codes():
    """Return the finding codes in the first column of the tables in docs/troubleshooting.md."""
    page = (PROJECT / "docs/troubleshooting.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", page)
    return frozenset(code for cell in cells for code in re.findall(r"`(.*?)`", cell))


def assert_code_documented(code):
    assert code in read_documented_codes(), f"docs/troubleshooting.md does not list code {code!r}"


class FindingCodes(list):
    """A list of documented finding codes. `in` and `not in` fail on an undocumented operand."""

    def __init__(self, finding_codes):
        super().__init__(finding_codes)
        for code in self:
            assert_code_documented(code)

    def __contains__(self, code):
        assert_code_documented(code)
        return super().__contains__(code)


def get_finding_codes(report, level=None):
    """Return the codes of the findings at `level`, or of all errors and warnings by default."""
    assert level in (None, "error", "warning", "note"), f"unknown finding level {level!r}"
    if level:
        return FindingCodes(finding.code for finding in report.findings if finding.level == level)
    return FindingCodes(finding.code for finding in report.findings if finding.level != "note")


def get_finding_text(report, code):
    """Return the messages and fixes of the findings with `code`, which must be documented."""
    assert_code_documented(code)
    return " ".join(
        f"{finding.message} {finding.fix}" for finding in report.findings if finding.code == code
    )


@contextmanager
def assert_rejected(code, home=None):
    """Assert that the block raises an error with `code`, and changes no file of `home`."""
    before = home.take_snapshot() if home else None
    with pytest.raises(ProfmanError) as caught:
        yield caught
    assert code in get_finding_codes(caught.value, "error"), caught.value.findings
    assert (home.take_snapshot() if home else None) == before


def list_chat_requests(server):
    """Return the bodies of the chat-completion requests that `server` received."""
    return [
        request.body for request in server.requests if request.path.endswith("/chat/completions")
    ]


def create_replay_handler(name):
    """Return a request handler that replays the recorded server response `name`."""
    path = RECORDINGS / name
    if path.suffix == ".http":
        head, _, body = path.read_text().partition("\n\n")
        status = int(head.split()[1])
        content_type = re.search(r"(?im)^content-type: (.*)", head)[1]
        return lambda _: Response(iter([body.encode()]), status, {"Content-Type": content_type})
    if path.suffix == ".sse":
        return lambda _: Response(
            iter([path.read_bytes()]), headers={"Content-Type": "text/event-stream"}
        )
    recording = json.loads(path.with_suffix(".json").read_bytes())
    return lambda _: Response(recording["body"], recording["status"])


def spawn_profman(*arguments, **options):
    """Start profman with `arguments` in a subprocess. `options` are passed to `Popen`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([*PROFMAN, *map(str, arguments)], **options)


@dataclass
class Home:
    """A Hermes root directory, with helpers that read and write profiles without profman."""

    path: Path

    def get_directory(self, name):
        return self.path if name == "default" else self.path / "profiles" / name

    def create_profile(self, name, config="", env=None, files=None):
        """Write the files of the profile `name`, and return its directory."""
        text = (
            config if isinstance(config, str | bytes) else yaml.safe_dump(config, sort_keys=False)
        )
        for relative, content in {"config.yaml": text, ".env": env, **(files or {})}.items():
            if content is not None:
                path = self.get_directory(name) / relative
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
                path.chmod(0o600 if relative == ".env" else 0o644)
        return self.get_directory(name)

    def create_local_profile(
        self, name, url, model, env=None, files=None, extra=None, **model_keys
    ):
        """Write a profile whose main route is `model` on the custom provider at `url`."""
        section = {"default": model, "provider": "custom", "base_url": url, **model_keys}
        return self.create_profile(name, {"model": section, **(extra or {})}, env, files)

    def read_file(self, name, file="config.yaml"):
        return (self.get_directory(name) / file).read_bytes().decode()

    def read_config(self, name):
        return yaml.safe_load(self.read_file(name))

    def take_snapshot(self):
        """Return the content and mode of the user's files by path, except those for bookkeeping."""
        user_directory = self.path.parent
        return {
            str(path.relative_to(user_directory)): path.is_file()
            and (path.read_bytes(), path.stat().st_mode)
            for path in user_directory.rglob("*")
            if ".profman" not in path.parts
            and path.suffix != ".lock"
            and path.name != ".deleted"
            and not path.match("hermes-*.json")  # the cached tables of a plugin
            and (path.is_file() or path.parent.name == "profiles")
        }
