"""Open a root that the release 8e08934 wrote. See `fixtures/make_release_8e08934.py`."""

import tarfile
from pathlib import Path

import pytest

from profman import Profman, ProfmanError
from profman.simulator import SimulatedModel, Simulator

ARCHIVE = Path(__file__).parents[1] / "fixtures/release-8e08934.tar.gz"
UNDOABLE_CHANGE_COUNT = 10


@pytest.fixture
def release(monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="tar")
    monkeypatch.setenv("PROFMAN_CONFIG_DIR", str(Path("own").resolve()))
    return Profman("root", offline=True)


def read_files(directory):
    """Return the content of each file in `directory`, except profman's own and lock files."""
    contents = {}
    for path in Path(directory).rglob("*"):
        if path.is_file() and ".profman" not in path.parts and path.suffix != ".lock":
            contents[path.relative_to(directory)] = path.read_bytes()
    return contents


def get_models(profile):
    return {slot: route.model for slot, route in profile.routes.items()}


def test_profiles_of_previous_release_load_without_modification(release):
    files_before = read_files("root")
    rows = [
        (row.name, row.runtime, row.preset, row.delegate) for row in release.profiles().profiles
    ]
    assert rows == [
        ("default", "hermes", "", ""),
        ("deep", "hermes", "reasoning", ""),
        ("liam", "hermes", "", "deep"),
        ("solo", "standalone", "", ""),
    ]
    assert get_models(release.show("liam")) == {
        "main": "llama3.1:8b",
        "delegate": "qwen3:8b",
        "fallback 1": "spare",
    }
    assert read_files("root") == files_before


def test_check_reports_only_max_tokens_of_released_preset(release):
    findings = release.check(["liam", "deep", "solo"]).findings
    assert {item.code for item in findings if item.level != "note"} == {"max-tokens-fixed"}


def test_history_of_previous_release_includes_records_from_before_rename(release):
    records = release.history("deep").records
    assert [record.number for record in records] == [12, 11, 8, 7, 2, 1]
    assert records[0].undoes == 11
    assert records[1].undone
    (change,) = records[1].changes
    assert (change.key, change.old, change.new) == ("agent.max_turns", 30, 44)


def test_undo_restores_initial_files_and_redo_restores_final_files(release):
    final_files = read_files("root")
    for _ in range(UNDOABLE_CHANGE_COUNT):
        release.undo()
    with pytest.raises(ProfmanError) as caught:
        release.undo()
    assert caught.value.code == "nothing-to-undo"
    assert read_files("root") == read_files("start")
    for _ in range(UNDOABLE_CHANGE_COUNT):
        release.undo(redo=True)
    assert read_files("root") == final_files


def test_restore_recovers_deleted_profile(release):
    release.restore("old")
    assert read_files("root/profiles/old") == read_files("start/profiles/old")


def test_preset_saved_by_previous_release_loads(release):
    assert release.preset("mine").values["temperature"] == 0.2


def test_captured_fleet_differs_only_in_obsolete_max_tokens_key(release):
    changes = release.apply("fleet.toml", check=True).changes
    assert [(change.profile, change.key) for change in changes] == [("deep", "model.max_tokens")]


def test_import_of_all_profiles_restores_models(release, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "fixture-lab-key-3")
    receiver = Profman("receiver", offline=True)
    assert receiver.import_archive("all.tar.gz").saved
    for name in ("deep", "liam", "solo"):
        assert get_models(receiver.show(name)) == get_models(release.show(name))
    assert [row.name for row in receiver.profiles().profiles if row.active] == ["deep"]


def test_compare_reads_result_stored_by_previous_release(release):
    with Simulator(SimulatedModel("roomy", num_ctx=65536)) as server:
        release.set_route("solo", model="roomy", base_url=server.url)
        result = Profman("root").compare("solo", suite="suite.toml", samples=1)
    assert result.findings == []
    (candidate,) = result.candidates
    assert (candidate.earlier.passed, candidate.earlier.runs) == (2, 6)
