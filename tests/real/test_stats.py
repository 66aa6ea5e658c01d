"""`stats` on the turns of a real Hermes. `tests/usage/test_stats.py` replays their recordings."""

import itertools
import json
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers.scripted_turns import (
    EXPECTED_COUNTS,
    MAX_TOKENS,
    SESSIONS,
    TIMEOUT_SECONDS,
    ScriptedServer,
    build_prompt,
    get_counts,
)
from tests.helpers.usage import RECORDINGS, read_recording
from tests.real.conftest import HERMES_ENVIRONMENT_OVERRIDE
from tests.support import find_free_port

pytestmark = pytest.mark.skipif(
    not HERMES_ENVIRONMENT_OVERRIDE, reason="takes minutes: set PROFMAN_TEST_HERMES to run it"
)
TURN_NUMBERS = itertools.count()


def create_profiles(home, offline, url):
    home.create_profile("default", files={".no-bundled-skills": ""})
    config = {
        # Without the last key, Hermes's main branch waits six hours for a server that is down.
        "agent": {"api_max_retries": 1, "auto_recovery_cycles": 0, "offline_wait_minutes": 0},
        "providers": {"custom": {"models": {"m": {"timeout_seconds": TIMEOUT_SECONDS}}}},
        "platform_toolsets": {"cli": ["terminal", "delegation"]},
        "auxiliary": {"title_generation": {"enabled": False}},
        "compression": {"protect_first_n": 2, "protect_last_n": 4},
    }
    for name in SESSIONS:
        profile_url = f"http://127.0.0.1:{find_free_port()}/v1" if name == "down" else url
        files = {".no-bundled-skills": ""}
        home.create_local_profile(
            name, profile_url, "m", files=files, extra=config, context_length=65536
        )
        offline.set_route(name, max_tokens=MAX_TOKENS)
    offline.add_fallback("f", model="spare", context=65536)


def run_session(hermes, name, kinds):
    resume_flags = ()
    for kind in kinds:
        prompt = build_prompt(kind, next(TURN_NUMBERS))
        result = hermes("-p", name, "chat", "-Q", "--source", "cli", *resume_flags, "-q", prompt)
        resume_flags = ("--resume", re.findall(r"session_id: (\S+)", result.stderr)[-1])


def run_sessions(hermes, sessions):
    """Run `sessions`, pairs of a profile and its turns. They overlap, as Hermes waits to retry."""
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(lambda session: run_session(hermes, *session), sessions))


def save_recording(home, hermes):
    recording = {name: read_recording(home.get_directory(name)) for name in SESSIONS}
    text = json.dumps(recording, ensure_ascii=False)
    path = RECORDINGS / f"usage-{hermes.rules.version}.json"
    path.write_text(re.sub(r'(\]|"), (\[|"20\d\d-)', r"\1,\n\2", text) + "\n", encoding="utf-8")


def test_counts_are_exact_and_each_fix_ends_its_failure(pm, offline, cli, home, hermes, serve):
    server = serve(make=ScriptedServer)
    create_profiles(home, offline, server.url)
    sessions = [(name, kinds) for name in SESSIONS for kinds in SESSIONS[name]]
    hermes("-z", "Start the gateway.")
    run_sessions(hermes, sessions)
    if os.environ.get("PROFMAN_TEST_UPDATE_GOLDEN"):
        save_recording(home, hermes)

    stats = pm.stats(list(SESSIONS))
    assert get_counts(stats) == EXPECTED_COUNTS
    log = home.read_file("c", "logs/agent.log")
    assert stats.profiles[2].compression_count == log.count("context compression done") > 0
    delegate_counts = [
        slot.turn_count for slot in stats.profiles[0].slots if slot.slot == "delegate"
    ]
    # `chat -q` of Hermes 0.19 may end before its delegate has started.
    assert delegate_counts == [1] or hermes.is_legacy
    assert "Please run" not in cli("stats", "--all", "--verbose").text

    fixes = {finding.fix for finding in pm.stats("p").findings if finding.level == "warning"}
    assert len(fixes) == 4
    for fix in fixes:
        command = fix.rpartition("profman ")[2].replace("MODEL", "spare")
        outcome = cli(*shlex.split(command))
        assert outcome.code == 0, outcome.text
    run_sessions(
        hermes, [("p", [kind]) for kind in ("truncated", "slow", "thinking", "empty", "error")]
    )
    after_fixes = pm.stats("p")
    # The fallback answers the last two turns, which is reported but is no failure.
    assert get_counts(after_fixes) == {"p": (35, 4, 4, 3, 2, 2, 0)}
    last_change = after_fixes.profiles[0].changes[-1]
    assert (last_change.turn_count, last_change.failure_count) == (5, 0)
