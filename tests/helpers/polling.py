"""Poll for a condition with a timeout."""

import time


def wait_until(condition):
    """Poll `condition` until it returns a true value. Fail after 120 seconds."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "condition() was still false after 120 s"
        time.sleep(0.02)
