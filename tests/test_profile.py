"""Tests of `profman.profile`."""

from pathlib import Path

from profman.profile import Profile
from tests.support import LEGACY_RULES, assert_rejected


def create_profile(contents):
    return Profile("p", Path("p"), LEGACY_RULES, contents)


def test_profile_with_invalid_config_raises_only_on_config_access():
    profile = create_profile({"config.yaml": b"- a list\n", ".env": b"A=1\n"})
    assert profile.dotenv == {"A": "1"}
    with assert_rejected("file-unparsable"):
        profile.get("model")


def test_duplicates_lists_shadowed_key_with_line():
    profile = create_profile({"config.yaml": b"a: 1\nb: 2\na: 3\n"})
    assert profile.config == {"a": 3, "b": 2}
    assert profile.duplicates == [(("a",), 1, 1)]


def test_get_and_copy_detached_return_independent_copies_of_config():
    profile = create_profile({"config.yaml": b"agent: {max_turns: 5}\n"})
    profile.get("agent").clear()
    profile.copy_detached().config["agent"].clear()
    assert profile.config == {"agent": {"max_turns": 5}}


def test_invalid_utf8_persona_is_readable_only_as_lossy():
    profile = create_profile({"SOUL.md": b"caf\xe9\r\n"})
    assert profile.lossy_persona == "caf\ufffd\n"
    with assert_rejected("file-not-utf8"):
        _ = profile.persona
