"""Tests of `profman.verification.scratch_cleanup`."""

import os
import signal

import psutil
import pytest

from tests.helpers.polling import wait_until
from tests.support import posix_only

pytestmark = posix_only


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGKILL"])
def test_signal_to_process_group_terminates_hermes(fake_hermes, hanging_command, name):
    os.killpg(hanging_command.pid, getattr(signal, name))
    assert hanging_command.wait() != 0
    wait_until(lambda: not fake_hermes.list_leftovers())


def test_next_run_purges_stale_scratch_directories_if_watchdog_was_killed(
    offline, fake_hermes, hanging_command
):
    children = psutil.Process(hanging_command.pid).children()
    (watchdog,) = [child for child in children if "scratch_cleanup" in " ".join(child.cmdline())]
    watchdog.kill()
    hanging_command.kill()
    hanging_command.wait()
    assert len(fake_hermes.list_leftovers()) == 4
    assert offline.check("liam", rehearse=True).verified
    assert fake_hermes.list_leftovers() == []
