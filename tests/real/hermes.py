"""Run a real Hermes in a test's home, and stop the gateway that it leaves running."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil

from profman.store import installation
from tests.support import LEGACY_HERMES_VERSION


class Hermes:
    """The Hermes of one Python environment."""

    def __init__(self, environment, home):
        self.environment = environment
        self.home = home
        self.rules = installation.find_installation(home.path).rules
        self.is_legacy = self.rules.version == LEGACY_HERMES_VERSION

    def build_variables(self, **overrides):
        return {
            "HOME": str(self.home.path.parent),
            "HERMES_HOME": str(self.home.path),
            "PATH": os.defpath,
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "LANG": "C.UTF-8",
            **overrides,
        }

    def __call__(self, *arguments, program="hermes", timeout=600, **variables):
        environ = self.build_variables(**variables)
        return subprocess.run(
            [self.environment / "bin" / program, *map(str, arguments)],
            env=environ,
            cwd=environ["HOME"],
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    @contextmanager
    def serve_profile(self, name):
        """Create a profile that a running gateway serves at once, and remove it afterwards."""
        self.home.create_profile(name, files={".no-bundled-skills": ""})
        self._rescan_profiles()
        yield
        (self.home.path / "profiles/.deleted").mkdir(exist_ok=True)
        (self.home.path / "profiles/.deleted" / name).touch()
        self._rescan_profiles()

    def reload_plugins(self, name):
        """Have a running gateway load the plugins of a profile, as `plugins install` does."""
        self._call_gateway("reload-plugins", home=str(self.home.get_directory(name)))

    def _rescan_profiles(self):
        self._call_gateway("rescan-profiles")

    def _call_gateway(self, verb, **params):
        request = {"verb": verb, "id": 1, "protocol": 1, "params": params}
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.home.path / "gateway.sock"))
            connection.sendall(json.dumps(request).encode() + b"\n")
            connection.recv(65536)


def list_processes(home):
    """Return the other processes whose HOME is the scratch directory that contains `home`."""
    processes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(home.path.parent):
                processes.append(process)
    return [process for process in processes if process.pid != os.getpid()]


def stop_processes(home):
    """Kill the processes of `list_processes` by process id, and wait for them to exit."""
    processes = list_processes(home)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
