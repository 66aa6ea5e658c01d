"""Apply, capture, drift detection and undo on a fleet of 50 profiles."""

from tests.helpers.fleets import LARGE_FLEET, write_fleet
from tests.support import list_chat_requests


def test_fifty_profile_fleet_applies_detects_drift_and_undoes(cli, home, ollama):
    home.create_profile("p0", "# mine\ntimezone: UTC\n", files={"skills/s/SKILL.md": "x"})
    home.create_profile("unmanaged", "x: 1\n")
    empty = home.take_snapshot()

    assert cli("apply", write_fleet(LARGE_FLEET + '[profiles.bad]\nmodel = "small"\n')).code == 1
    assert (home.take_snapshot(), len(ollama.models)) == (empty, 4)

    ollama.requests.clear()
    assert cli("apply", write_fleet(LARGE_FLEET)).code == 0
    assert len(cli("list", "--json").json["profiles"]) == 51
    assert len(list_chat_requests(ollama)) <= 27, "each distinct route is checked once"
    assert (
        home.read_file("copy").startswith("# mine\ntimezone: UTC\n")
        and (home.get_directory("copy") / "skills/s").exists()
    )
    applied = home.take_snapshot()
    assert "Nothing to change" in cli("apply", "fleet.toml").out
    assert (cli("apply", "fleet.toml", "--check").code, home.take_snapshot()) == (0, applied)

    assert cli("capture", "--output", "captured.toml").code == 0
    ollama.requests.clear()
    assert (cli("apply", "captured.toml", "--check").code, list_chat_requests(ollama)) == (0, [])

    for name, old, new in (
        ("p7", "max_turns: 30", "max_turns: 31"),
        ("front", "effort: high", "effort: low"),
    ):
        original = home.read_file(name)
        (home.get_directory(name) / "config.yaml").write_text(original.replace(old, new))
        drift = cli("apply", "fleet.toml", "--check")
        assert (drift.code, f"{new.split()[1]} → {old.split()[1]}" in drift.out) == (1, True)
        (home.get_directory(name) / "config.yaml").write_bytes(original.encode())

    assert (cli("undo").code, home.take_snapshot()) == (0, empty)
