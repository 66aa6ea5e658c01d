"""Fault injection for filesystem writes."""

import errno
import itertools
import os

from profman import ProfmanError

WRITE_CALLS = ("replace", "rename", "mkdir", "unlink", "rmdir", "fsync", "chmod")


def crash_in_subprocess(operation, step, kill):
    """Run `operation` in a forked process whose write call with index `step` fails.

    The call exits the process if `kill` is true, and raises ENOSPC otherwise.
    Return whether `operation` reached that call.
    """
    if child_pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        assert status in (0, 9)
        return status == 9
    calls, status = itertools.count(), 1

    def inject_failure(original):
        def call(*arguments, **options):
            if next(calls) != step:
                return original(*arguments, **options)
            if kill:
                os._exit(9)
            raise OSError(errno.ENOSPC, "No space left on device")

        return call

    try:
        for name in WRITE_CALLS:
            setattr(os, name, inject_failure(getattr(os, name)))
        operation()
        status = 9 if next(calls) > step else 0
    except ProfmanError as error:
        status = 9 if error.code == "disk-error" else 1
    finally:
        os._exit(status)
