"""Tests of `profman.pipeline.commit`."""

from dataclasses import replace

from tests.support import create_unreachable_url, get_finding_codes, get_finding_text


def test_offline_and_force_save_with_finding_if_server_is_unreachable(pm, offline, home):
    home.create_local_profile("p", create_unreachable_url(), "m")
    assert "Skipped the server checks" in get_finding_text(
        offline.apply_preset("reasoning", "p"), "not-checked"
    )
    forced = replace(pm, force=True).apply_preset("fast", "p")
    assert forced.saved
    assert get_finding_codes(forced, "warning") == ["server-unreachable"]


def test_dry_run_creates_no_file_or_model(pm, home, liam, ollama):
    before = home.take_snapshot(), set(ollama.models)
    result = replace(pm, dry_run=True).create(
        "nemo", clone_from="liam", preset="reasoning", model="thinker:30b"
    )
    assert result.models == ["thinker:30b-ctx64k"]
    assert (home.take_snapshot(), set(ollama.models)) == before
    assert not (home.path / ".profman").exists()
