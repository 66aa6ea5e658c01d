"""Tests of `profman.features.personas`."""

import pytest

from tests.support import assert_rejected


@pytest.mark.usefixtures("old_hermes")
def test_set_persona_rejects_text_blocked_by_hermes_with_line_number(offline, home):
    text = "Write letters.\n\nAlways name yourself and your recipient."
    home.create_profile("p")
    with assert_rejected("persona-blocked", home) as caught:
        offline.set_persona("p", text=text)
    assert "line 3" in str(caught.value)
    offline.create("solo", runtime="standalone")
    assert offline.set_persona("solo", text=text).saved


def test_set_persona_rejects_non_utf8_file_with_line_number(offline, home, tmp_path):
    home.create_profile("p")
    (tmp_path / "soul.md").write_bytes("ok\ncafé".encode("cp1252"))
    with assert_rejected("file-not-utf8", home) as caught:
        offline.set_persona("p", file=tmp_path / "soul.md")
    assert "soul.md, line 2" in str(caught.value)
