"""Tests of `profman.store.schemas`."""

import pytest

from tests.helpers.templates import write_user_template
from tests.support import assert_rejected, get_finding_text


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (
            "temprature = 0.2",
            "file-invalid",
            "temprature is not a known key. Did you mean temperature?",
        ),
        ("temperature = 7", "file-invalid", "temperature: should be a number from 0 to 2"),
        ('timeout = "soon"', "file-invalid", "timeout"),
        ("timeout = ", "file-unparsable", "not valid TOML"),
        ('extends = "mine"', "cycle", "mine → mine"),
        ("format = 2", "format-too-new", "Upgrade"),
        ('[config]\n"agent.max_turn" = 3', "key-unknown", "agent.max_turns"),
        ('[config]\n"model.api_key" = "real-key"', "secret-in-config", "${NAME}"),
    ],
)
def test_apply_preset_rejects_invalid_file_with_explanation(offline, home, text, code, expected):
    write_user_template("presets", "mine.toml", text)
    home.create_profile("p")
    with assert_rejected(code, home) as caught:
        offline.apply_preset("mine", "p")
    assert expected in get_finding_text(caught.value, code)
