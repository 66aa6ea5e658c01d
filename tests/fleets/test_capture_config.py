"""The raw config keys of a captured profile."""

from profman.fleets.capture_config import capture_raw_config


def test_capture_raw_config_skips_covered_and_empty_keys(home, offline):
    home.create_profile("p", "model: m\nagent:\n  max_turns: 7\n  system_prompt: ''\n")
    assert capture_raw_config(offline.load("p"), [("model",)]) == ({"agent.max_turns": 7}, [])


def test_capture_raw_config_omits_whole_command_that_contains_secret(home, offline):
    config = "mcp_servers:\n  s:\n    command: run\n    args: [--token, hunter2hunter2]\n"
    home.create_profile("p", config)
    omitted = ["mcp_servers.s.command", "mcp_servers.s.args"]
    assert capture_raw_config(offline.load("p"), []) == ({}, omitted)
