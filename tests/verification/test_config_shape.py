"""Tests of `profman.verification.config_shape`."""

import pytest

from tests.support import posix_only

pytestmark = posix_only


def test_trace_cache_hits_for_other_fractional_value_and_profile(
    pm, home, fake_hermes, liam, ollama
):
    home.create_local_profile("other", ollama.url, "plain", files={"SOUL.md": "You are Pat."})
    pm.set_route("liam", temperature=0.5)
    assert pm.set_route("other", temperature=0.6).verified[-1].endswith("(rehearsed earlier)")
    assert fake_hermes.count_calls("-z") == 1


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 0},
        {"temperature": 1.5},
        {"top_p": 0.9},
        {"model": "roomy"},
        {"max_tokens": 2000},
        {"temperature": 0.6, "max_turns": 1},
    ],
    ids=str,
)
def test_trace_cache_misses_if_config_shape_changes(offline, fake_hermes, liam, change):
    offline.set_route("liam", temperature=0.5)
    offline.set_route("liam", **change)
    assert fake_hermes.count_calls("gateway") == 2
