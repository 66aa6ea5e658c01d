"""Fixtures that install and run a fake Hermes program."""

import json
import os
import signal
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest

from tests.helpers.polling import wait_until
from tests.support import PROJECT, spawn_profman


class FakeHermes:
    """An installation of `tests/fake_hermes.py`, with a version that profman was not tested on."""

    def __init__(self, directory):
        self.directory = directory
        self.code_directory = directory / "lib/python3/site-packages"
        self.scratch_parent = directory / "tmp"
        self.scratch_parent.mkdir(parents=True)
        (self.code_directory / "hermes_cli").mkdir(parents=True)
        (self.directory / "calls.jsonl").touch()
        program = directory / "bin/hermes"
        program.parent.mkdir()
        program.write_text(
            f"#!{sys.executable}\nimport pathlib, runpy\n"
            f"module = runpy.run_path({str(PROJECT / 'tests/fake_hermes.py')!r})\n"
            f"module['main'](pathlib.Path({str(directory)!r}))\n"
        )
        program.chmod(0o755)
        self.set_version("1.1.0")
        self.set_behaviour()

    def set_version(self, version):
        stamp = json.dumps({"baseVersion": version})
        (self.code_directory / "install-stamp.json").write_text(stamp)

    def set_behaviour(self, **behaviour):
        (self.directory / "behaviour.json").write_text(json.dumps(behaviour))

    def get_calls(self, command=None):
        lines = (self.directory / "calls.jsonl").read_text().split("\n")[:-1]
        calls = [json.loads(line) for line in lines]
        return [call for call in calls if command in (None, call["command"])]

    def count_calls(self, command):
        return len(self.get_calls(command))

    def list_live_pids(self):
        return [pid for call in self.get_calls() for pid in call["pids"] if is_alive(pid)]

    def list_leftovers(self):
        return self.list_live_pids() + list(self.scratch_parent.iterdir())


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def fake_hermes(tmp_path, monkeypatch):
    hermes = FakeHermes(tmp_path / "fake")
    monkeypatch.setenv("PATH", os.pathsep.join([str(hermes.directory / "bin"), os.defpath]))
    monkeypatch.setenv("TMPDIR", str(hermes.scratch_parent))
    monkeypatch.setattr(tempfile, "tempdir", str(hermes.scratch_parent))
    yield hermes
    for pid in hermes.list_live_pids():
        os.kill(pid, signal.SIGKILL)


@pytest.fixture
def hanging_command(fake_hermes, liam, interruptible):
    """A `check --rehearse` process that is blocked on a hanging Hermes."""
    fake_hermes.set_behaviour(hangs=True)
    with spawn_profman(
        "check", "liam", "--rehearse", "--offline", start_new_session=True
    ) as process:
        try:
            wait_until(lambda: fake_hermes.count_calls("-z") or process.poll() is not None)
            assert len(fake_hermes.list_live_pids()) == 3
            fake_hermes.set_behaviour()
            yield process
        finally:
            process.kill()
