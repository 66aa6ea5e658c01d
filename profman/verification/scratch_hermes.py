"""Run turns of the installed Hermes in a scratch root, each in a new profile, on one gateway."""

import os
import re
import secrets
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from profman.hermes import layout, network
from profman.hermes.prefix import Interface
from profman.hermes.secrets import mask_text
from profman.profile import Profile
from profman.store import prompt_files
from profman.verification.scratch_directory import ScratchDirectory

TIMEOUT_SECONDS = 180
_GATEWAY_LOCK_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.05
_MAX_RESERVED_PROFILES = 32
_MAX_SUMMARY_LENGTH = 300
_GATEWAY_ARGUMENTS = ("gateway", "run", "--quiet", "--idle-exit", "--sessions-only")
"""The gateway that `hermes -z` would otherwise start detached, on macOS as a launchd job."""
_EXCEPTION_LINE = re.compile(r"(?m)^[\w.]+(?:Error|Exception): .+")
_INHERITED_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "LD_LIBRARY_PATH", "TZ")
_DIRECTORY_VARIABLES = ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "TMPDIR", "TEMP", "TMP")


class TurnResult(NamedTuple):
    """The output of one Hermes command."""

    output: str
    is_timed_out: bool = False
    logged_exception: str = ""
    """The last exception in the profile's error log. Hermes often prints a vaguer message."""
    home: Path = Path()
    """The directory of the scratch profile."""

    @property
    def summary(self) -> str:
        """The end of the output and the logged exception, on one line and with secrets masked."""
        summary = mask_text(" ".join(self.output.split()))[-_MAX_SUMMARY_LENGTH:]
        if self.logged_exception:
            exception = mask_text(self.logged_exception)[:_MAX_SUMMARY_LENGTH]
            return f"{summary} The Hermes log reports: {exception}"
        return summary


class ScratchHermes:
    """Runs Hermes in a scratch root. `run_turn` is thread-safe; `close` kills every process."""

    def __init__(self, program: Path, proxy_url: str, idle_config: bytes) -> None:
        """`idle_config` is the config of the root, and of a profile until its turn."""
        self._program = program
        self._proxy_url = proxy_url
        self._idle_files = {layout.CONFIG: idle_config, layout.NO_SKILLS: b""}
        self._directory = ScratchDirectory()
        self._root = self._directory.path / "root"
        self._gateway: subprocess.Popen[bytes] | None = None
        self._reserved_count = 0
        self._name_suffix = secrets.token_hex(4)
        self._indices = count()
        self._index_lock = threading.Lock()

    def start_gateway(self, turn_count: int) -> None:
        """Start the gateway without waiting for it, with a profile for each expected turn."""
        self._reserved_count = min(turn_count, _MAX_RESERVED_PROFILES)
        self._directory.write_files(self._root, self._idle_files)
        for index in range(self._reserved_count):
            self._directory.write_files(self._get_home(index), self._idle_files)
        self._gateway = self._start_command(self._root, "gateway", _GATEWAY_ARGUMENTS)

    def run_turn(self, contents: Mapping[str, bytes | None], prompt: str) -> TurnResult:
        """Run `hermes -z prompt` in a new profile whose files are `contents`."""
        return self._run_in_profile({**contents, layout.NO_SKILLS: b""}, ("-z", prompt))

    def run_session(
        self,
        contents: Mapping[str, bytes | None],
        prompt: str,
        *,
        interface: Interface,
        directory: Path,
        is_default: bool,
    ) -> TurnResult:
        """Run one turn of a session of `interface`, with `directory` as its working directory.

        `contents` are the files of a new profile or, if `is_default`, of the root.
        """
        contents = {layout.NO_SKILLS: None, **contents}
        arguments = ["chat", "-Q", "-q", prompt, "--source", interface]
        if interface == "oneshot":
            if is_default:
                # A real gateway adds the bundled skills to its root when it starts, as a chat does.
                self._run_in_profile(contents, ("chat", "-Q", "-q", "Hello"), directory, is_default)
                contents = {}
            arguments = ["-z", prompt]
        return self._run_in_profile(contents, arguments, directory, is_default)

    def map_paths(self, home: Path, root: Path, profile: Profile) -> dict[str, str]:
        """Return the real text for each scratch path in a prompt, the most specific path first.

        `home` is the scratch copy of `profile`, whose root is `root`.
        """
        user_directory = Path.home()
        # Hermes resolves the links in every path but that of its default root.
        default_root = user_directory / ".hermes"
        root = default_root if default_root.resolve() == root.resolve() else root.resolve()
        short_root = root.as_posix()
        if root.is_relative_to(user_directory):
            short_root = f"~/{root.relative_to(user_directory).as_posix()}"
        replacements = {str(home / "cache"): str(profile.path.resolve() / "cache")}
        if home != self._root:
            replacements[str(home)] = str(profile.path.resolve())
            replacements[home.name] = profile.name
        replacements[str(self._root)] = str(root)
        replacements[f"~/{self._root.name}/"] = f"{short_root}/"
        replacements[str(self._directory.path)] = str(user_directory)
        return replacements

    def close(self) -> None:
        self._directory.close()

    def _run_in_profile(
        self,
        contents: Mapping[str, bytes | None],
        arguments: Sequence[str],
        directory: Path | None = None,
        is_default: bool = False,
    ) -> TurnResult:
        with self._index_lock:
            index = next(self._indices)
        home = self._root if is_default else self._get_home(index)
        if self._gateway:
            self._wait_for_gateway_lock(self._gateway)
            if index >= self._reserved_count and not is_default:
                # A gateway finds a new directory only after 30 s, unless Hermes creates it.
                creation = ("profile", "create", home.name, "--no-alias", "--no-skills")
                result = self._run_command(self._root, f"create-{index}", creation)
                if result.is_timed_out:
                    return result
        self._directory.write_files(home, contents)
        result = self._run_command(home, f"turn-{index}", arguments, directory)
        return result._replace(logged_exception=_read_last_exception(home), home=home)

    def _get_home(self, index: int) -> Path:
        return self._root / "profiles" / f"copy{index}-{self._name_suffix}"

    def _wait_for_gateway_lock(self, gateway: subprocess.Popen[bytes]) -> None:
        """Wait until `gateway` creates its lock file, or a client would start a second gateway."""
        deadline = time.monotonic() + _GATEWAY_LOCK_TIMEOUT_SECONDS
        while gateway.poll() is None and time.monotonic() < deadline:
            if (self._root / "gateway.lock").exists():
                return
            time.sleep(_POLL_SECONDS)

    def _run_command(
        self, home: Path, label: str, arguments: Sequence[str], directory: Path | None = None
    ) -> TurnResult:
        process = self._start_command(home, label, arguments, directory)
        try:
            process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return TurnResult("", is_timed_out=True)
        return TurnResult(self._get_output_path(label).read_bytes().decode(errors="replace"))

    def _start_command(
        self, home: Path, label: str, arguments: Sequence[str], directory: Path | None = None
    ) -> subprocess.Popen[bytes]:
        output_path = self._get_output_path(label)
        self._directory.write_files(output_path.parent, {})
        command: list[str | Path] = [self._program, *arguments]
        return self._directory.start_process(
            command, self._build_environment(home), output_path, directory
        )

    def _get_output_path(self, label: str) -> Path:
        return self._directory.path / "work" / f"{label}.log"

    def _build_environment(self, home: Path) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
            **dict.fromkeys(_DIRECTORY_VARIABLES, str(self._directory.path)),
            **dict.fromkeys(network.PROXY_VARIABLES, self._proxy_url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
            # The prompt describes the programs on the PATH, and some tools require one.
            "PATH": os.environ.get("PATH", os.defpath),
            "PYTHONUTF8": "1",
            "HERMES_HOME": str(home),
            "HERMES_MANAGED_DIR": str(self._directory.path / "managed"),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }


def _read_last_exception(home: Path) -> str:
    with suppress(OSError, IndexError):
        log = (home / "logs/errors.log").read_text(encoding="utf-8", errors="replace")
        return str(_EXCEPTION_LINE.findall(log)[-1])
    return ""


def read_prompt_files(directory: Path, redact: Callable[[str], str]) -> Iterator[tuple[str, bytes]]:
    """Yield the memories and skill headings of a profile, by relative path, after `redact`."""
    for path in prompt_files.list_prompt_files(directory):
        with suppress(OSError):
            text = path.read_text(encoding="utf-8", errors="replace")
            separator = ""
            if path.name == prompt_files.SKILL_FILE:
                # Only the heading is in the prompt, and redacting the rest would be slow.
                text, separator, _ = text.partition("\n---")
            yield str(path.relative_to(directory)), (redact(text) + separator + "\n").encode()
