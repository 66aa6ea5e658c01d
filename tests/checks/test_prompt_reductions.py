"""Tests of `profman.checks.prompt_reductions`."""

import pytest

from profman.checks.prompt_reductions import list_prompt_reductions
from profman.pipeline.prompt_prefix import measure_prompt


def list_reductions(pm, name):
    profile = pm.load(name)
    reductions = list_prompt_reductions(profile, measure_prompt(profile))
    return [reduction for reduction in reductions if reduction.token_count]


@pytest.mark.parametrize("version", ["0.19.0", "1.0.7"])
def test_each_command_removes_predicted_tokens(cli, pm, home, on_hermes, version):
    on_hermes(version)
    home.create_local_profile("p", "http://127.0.0.1:9/v1", "qwen3:8b", context_length=65536)
    reductions = list_reductions(pm, "p")
    token_counts = [reduction.token_count for reduction in reductions]
    assert token_counts == sorted(token_counts, reverse=True)
    commands = [reduction for reduction in reductions if reduction.fix.startswith("profman")]
    assert len(commands) == (2 if version == "0.19.0" else 3)
    original_tokens = pm.show("p").prompt_tokens
    for reduction in commands:
        assert cli(*reduction.fix.split()[1:], "--offline").code == 0
        assert pm.show("p").prompt_tokens == original_tokens - reduction.token_count
        assert cli("undo", "--offline").code == 0


def test_lean_profile_is_offered_no_tools(pm, liam):
    pm.set_route("liam", toolsets="lean")
    assert [reduction.description for reduction in list_reductions(pm, "liam")] == [
        "`--toolsets none`"
    ]
