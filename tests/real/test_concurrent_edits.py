"""Real Hermes and profman edit one profile at the same time, and no change is lost."""

import time
from concurrent.futures import ThreadPoolExecutor

from profman import Profman

CHANGE_COUNT = 500
"""For each program and each of the two files."""
HERMES_LOOP = """
import sys
from hermes_cli.config import save_env_value, set_config_value
for index in range(int(sys.argv[1])):
    set_config_value(f"agent.personalities.H{index}", f"h{index}")
    save_env_value(f"FROM_HERMES_{index}", f"h{index}")
"""


def test_concurrent_edits_by_profman_and_hermes_are_all_saved(home, current_hermes):
    directory = home.create_profile("p", {"timezone": "UTC"}, env="")
    pm = Profman(home.path, offline=True)
    with ThreadPoolExecutor(1) as executor:
        # The functions behind `hermes config set`, in one process, since each start takes seconds.
        hermes_run = executor.submit(
            current_hermes,
            *("-c", HERMES_LOOP, CHANGE_COUNT),
            program="python",
            timeout=3600,
            HERMES_HOME=str(directory),
        )
        for index in range(CHANGE_COUNT):
            wait_for_hermes(hermes_run, directory, index)
            assert pm.set_config("p", f"agent.personalities.P{index}", f"p{index}").saved
            assert pm.set_config("p", f"FROM_PROFMAN_{index}", f"p{index}").saved
    assert hermes_run.result().returncode == 0, hermes_run.result().stderr

    profile = pm.load("p")
    indexes = range(CHANGE_COUNT)
    assert profile.get("agent.personalities") == {
        f"{writer.upper()}{index}": f"{writer}{index}" for writer in "hp" for index in indexes
    }
    for writer in ("hermes", "profman"):
        stored = [profile.dotenv.get(f"FROM_{writer.upper()}_{index}") for index in indexes]
        assert stored == [f"{writer[0]}{index}" for index in indexes]


def wait_for_hermes(hermes_run, directory, index):
    """Keep profman from running ahead of Hermes, so that the two loops overlap throughout."""
    while not hermes_run.done() and f"FROM_HERMES_{index}=" not in (directory / ".env").read_text():
        time.sleep(0.01)
