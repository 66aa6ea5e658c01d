"""Tests of `profman.cli.debug_log`."""

import io
import logging
import subprocess
import sys
from urllib.parse import quote

import pytest

from profman.cli import registry
from profman.hermes.secrets import MASK

LOGGER = logging.getLogger("profman.example")
# This value has no form of a credential, so only its origin identifies it as a secret.
SECRET = "correct/horse-battery"


@pytest.fixture
def log_during_command(monkeypatch, home):
    """Return a function that sets a record for every command to log before it runs."""
    home.create_local_profile("liam", "http://127.0.0.1:1/v1", "plain")
    run_and_render = registry.Command._run_and_render

    def set_record(*args, **kwargs):
        def log_and_run(*run_args):
            LOGGER.debug(*args, **kwargs)
            return run_and_render(*run_args)

        monkeypatch.setattr(registry.Command, "_run_and_render", log_and_run)

    return set_record


@pytest.mark.parametrize(
    "command",
    ["--debug list", "list --debug", "--debug", "--debug ls", "preset --debug", "--debug config"],
)
def test_debug_prints_records_to_stderr(cli, log_during_command, command):
    log_during_command("Value is %d", 42)
    outcome = cli("-p", "liam", *command.split())
    assert outcome.code == 0
    assert outcome.err.count("profman.example: Value is 42") == 1
    assert "Value is 42" not in outcome.out


def test_debug_keeps_json_output_valid(cli, log_during_command):
    log_during_command("Example")
    assert cli("list", "--json", "--debug").json["ok"]


def test_debug_restores_logger_after_command(cli, log_during_command):
    log_during_command("Example")
    assert cli("show", "missing", "--debug").code == 1
    assert cli("list").err == ""
    logger = logging.getLogger("profman")
    assert (logger.handlers, logger.level, logger.propagate) == ([], logging.NOTSET, True)


@pytest.mark.parametrize("text", [SECRET, quote(SECRET, safe="")])
@pytest.mark.parametrize(
    "files",
    [{"env": f"OPENAI_API_KEY={SECRET}\n"}, {"config": {"model": {"api_key": SECRET}}}],
    ids=["dotenv", "config"],
)
def test_debug_masks_secret_of_other_profile(cli, home, log_during_command, files, text):
    home.create_profile("other", **files)
    log_during_command("Sent %s once", text)
    assert f"Sent {MASK} once" in cli("show", "liam", "--debug").err


def test_debug_masks_password_in_url(cli, log_during_command):
    log_during_command("GET %s", "https://user:hunter2hunter2@example.invalid/v1")
    stderr = cli("list", "--debug").err
    assert "example.invalid/v1" in stderr
    assert "hunter2" not in stderr


def test_debug_masks_environment_secret_in_traceback(cli, log_during_command, monkeypatch):
    monkeypatch.setenv("EXAMPLE_API_KEY", SECRET)
    log_during_command("Failed", exc_info=ValueError(f"Sent {SECRET} once"))
    assert f"ValueError: Sent {MASK} once" in cli("list", "--debug").err


@pytest.mark.parametrize("flags", [["--ask-key"], ["--api-key-env", "EXAMPLE"]])
def test_debug_masks_new_api_key(cli, log_during_command, monkeypatch, flags):
    monkeypatch.setenv("EXAMPLE", SECRET)
    monkeypatch.setattr(sys, "stdin", io.StringIO(SECRET))
    log_during_command("Sent %s once", SECRET)
    assert f"Sent {MASK} once" in cli("route", "set", "liam", *flags, "--offline", "--debug").err


def test_debug_escapes_control_characters(cli, log_during_command):
    log_during_command("Got %s", "\x1b]0;title\x07\rtext\ndebug: next")
    assert "Got \\x1b]0;title\\x07\\rtext\n    debug: next" in cli("list", "--debug").err


def test_debug_omits_arguments_of_malformed_record(cli, log_during_command):
    log_during_command("Count is %d", SECRET)
    stderr = cli("list", "--debug").err
    assert "Cannot format the record at profman.example" in stderr
    assert SECRET not in stderr


def test_debug_is_disabled_if_secrets_are_unreadable(cli, log_during_command, monkeypatch):
    def raise_permission_error(root):
        raise PermissionError("Permission denied")

    monkeypatch.setattr("profman.cli.debug_log.read_secret_index", raise_permission_error)
    log_during_command("Example")
    outcome = cli("list", "--debug")
    assert outcome.code == 0
    assert "--debug is disabled" in outcome.err
    assert "Example" not in outcome.err


def test_command_without_debug_does_not_import_debug_log(home):
    script = (
        "import atexit, sys; from profman.__main__ import main; "
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, "list"], capture_output=True, encoding="utf-8", check=True
    )
    modules = process.stdout.split()
    assert "profman.cli.registry" in modules
    assert "profman.cli.debug_log" not in modules
