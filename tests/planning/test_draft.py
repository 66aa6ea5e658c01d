"""Tests of `profman.planning.draft`."""

from pathlib import Path

from profman.planning.draft import Draft
from profman.profile import MAX_BYTES, Profile
from tests.support import LEGACY_RULES, assert_rejected


def create_draft(config, dotenv=b""):
    return Draft(Profile("p", Path("p"), LEGACY_RULES, {"config.yaml": config, ".env": dotenv}))


def test_put_converts_scalar_model_without_changing_base():
    draft = create_draft(b"model: m\n")
    draft.set_value(("model", "provider"), "custom")
    assert draft.build_profile().config == {"model": {"default": "m", "provider": "custom"}}
    assert draft.base.config == {"model": "m"}


def test_remove_keys_keeps_null_and_empty_values():
    draft = create_draft(b"a: null\nb: ''\nc: 0\n")
    draft.remove_keys(("a",), ("b",), ("c",), ("absent",))
    assert draft.build_profile().contents["config.yaml"] == b"a: null\nb: ''\n"


def test_build_profile_removes_dotenv_copy_of_value_with_reference():
    draft = create_draft(b"terminal: {cwd: /old}\n", b"TERMINAL_CWD=/old\nWORK=/new\n")
    draft.set_value(("terminal", "cwd"), "${WORK}")
    assert draft.build_profile().dotenv == {"WORK": "/new"}


def test_build_profile_rejects_oversized_file():
    draft = create_draft(b"")
    draft.persona = b"a" * (MAX_BYTES + 1)
    with assert_rejected("file-too-large"):
        draft.build_profile()
