"""`rename` and `delete` update every reference to a profile."""

from tests.support import get_finding_codes


def test_rename_and_delete_update_alias_active_profile_and_delegate(offline, home, hermes_on_path):
    for name in ("liam", "nemo"):
        offline.create(name, model="m")
    offline.set_delegate("liam", to="nemo")
    offline.use("nemo")
    offline.rename("nemo", "Dr_Kwon")
    assert [(row.name, row.active, row.delegate) for row in offline.profiles().profiles] == [
        ("dr_kwon", True, ""),
        ("liam", False, "dr_kwon"),
    ]
    aliases = home.path.parent / ".local/bin"
    assert {path.stem: f"-p {path.stem} " in path.read_text() for path in aliases.iterdir()} == {
        "liam": True,
        "dr_kwon": True,
    }
    assert get_finding_codes(offline.check("liam")) == []
    offline.delete("dr_kwon")
    assert ([path.stem for path in aliases.iterdir()], (home.path / "active_profile").exists()) == (
        ["liam"],
        False,
    )
    assert get_finding_codes(offline.check("liam")) == []
