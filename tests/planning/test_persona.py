"""Tests of `profman.planning.persona`."""

from tests.support import get_finding_codes


def test_apply_preset_replaces_only_inherited_persona(offline, home):
    home.create_profile("liam", files={"SOUL.md": "I wrote this."})
    assert "persona-kept" in get_finding_codes(offline.apply_preset("reasoning", "liam"), "note")
    for name in ("copy", "edited", "chosen"):
        offline.create(name, clone_from="liam")
    (home.get_directory("edited") / "SOUL.md").write_text("I changed this.")
    offline.set_persona("chosen", "coder")
    result = offline.apply_preset("reasoning", ["copy", "edited", "chosen"])
    codes_by_profile = {f.profile: f.code for f in result.findings if f.code.startswith("persona")}
    assert codes_by_profile == {
        "copy": "persona-replaced",
        "edited": "persona-kept",
        "chosen": "persona-kept",
    }
    assert home.read_file("liam", "SOUL.md") == "I wrote this."
