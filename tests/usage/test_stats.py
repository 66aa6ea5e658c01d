"""Tests of `profman.usage.stats`."""

import json
import time

import pytest

from tests.helpers.scripted_turns import EXPECTED_COUNTS, get_counts
from tests.helpers.usage import RECORDINGS, read_stats, restore_recording
from tests.support import assert_rejected, get_finding_codes


@pytest.mark.parametrize(
    "path", sorted(RECORDINGS.glob("usage-*.json")), ids=lambda path: path.stem
)
def test_counts_of_recorded_hermes_are_exact(pm, home, path):
    for name, recording in json.loads(path.read_text(encoding="utf-8")).items():
        home.create_local_profile(name, "http://127.0.0.1:1/v1", "m")
        restore_recording(home.get_directory(name), recording)
    stats = pm.stats(list(EXPECTED_COUNTS), since="all")
    assert get_counts(stats) == EXPECTED_COUNTS
    assert stats.profiles[2].compression_count > 1
    assert "usage-not-read" not in get_finding_codes(stats)


@pytest.mark.parametrize(
    ("since", "turn_count"), [("2h", 1), ("7d", 2), ("2 weeks", 3), ("2020-01-01", 4), ("all", 4)]
)
def test_since_selects_turns_within_session(pm, usage, since, turn_count):
    for age_days in (400, 10, 2, 0.01):
        usage.time = time.time() - age_days * 86_400
        usage.add_turns("good")
    assert read_stats(pm, since=since).turn_count == turn_count


@pytest.mark.parametrize("since", ["7", "", "yesterday", "0d", "-1", "2027-13-01", "9999-01-01"])
def test_invalid_since_is_rejected(pm, usage, since):
    with assert_rejected("value-invalid"):
        pm.stats("p", since=since)


def test_turns_are_attributed_to_change_before_them(pm, home, usage):
    home.create_local_profile("other", "http://127.0.0.1:1/v1", "m")
    usage.add_turns("truncated", "truncated")
    pm.set_route("p", max_tokens=8192)
    pm.set_config("other", "timezone", "UTC")
    usage.time = time.time() + 2
    usage.add_turns("good", "good", "empty")
    (change,) = read_stats(pm).changes
    assert (change.summary, change.turn_count, change.failure_count) == ("route set p", 3, 1)


def test_unparsable_config_does_not_prevent_counting(pm, home, usage):
    usage.add_turns("truncated")
    (home.get_directory("p") / "config.yaml").write_text("model: [")
    assert read_stats(pm).truncated_count == 1
    assert get_finding_codes(pm.stats("p"), "warning") == ["file-unparsable"]
