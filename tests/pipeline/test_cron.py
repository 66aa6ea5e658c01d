"""Tests of `profman.pipeline.cron`."""

import json

import pytest

from tests.helpers.local_configs import URL
from tests.support import (
    CURRENT_HERMES_VERSION,
    LEGACY_HERMES_VERSION,
    get_finding_codes,
    get_finding_text,
)

JOBS = [
    {"id": "1", "name": "digest", "model_snapshot": "m"},
    {"id": "2", "name": "pinned", "model_snapshot": "m", "model": "m"},
    {"id": "3", "name": "paused", "model_snapshot": "m", "enabled": False},
    {"id": "4", "name": "older"},
]


@pytest.mark.usefixtures("old_hermes")
def test_set_route_reports_cron_jobs_stopped_by_model_change(offline, home):
    home.create_local_profile("p", URL, "m", files={"cron/jobs.json": json.dumps({"jobs": JOBS})})
    assert get_finding_text(offline.set_route("p", temperature=0.5), "cron-stopped") == ""
    assert "or provider: digest." in get_finding_text(
        offline.set_route("p", model="n"), "cron-stopped"
    )


@pytest.mark.parametrize(
    ("version", "expected"),
    [(LEGACY_HERMES_VERSION, ["cron-stopped"]), (CURRENT_HERMES_VERSION, [])],
)
def test_check_reports_stopped_cron_jobs_only_on_legacy_hermes(
    offline, home, on_hermes, version, expected
):
    on_hermes(version)
    home.create_local_profile("p", URL, "n", files={"cron/jobs.json": json.dumps({"jobs": JOBS})})
    assert get_finding_codes(result := offline.check("p")) == expected
    assert ("provider: digest." in get_finding_text(result, "cron-stopped")) == bool(expected)


@pytest.mark.parametrize("text", ["{", "7", '{"jobs": [1]}', "\x00"])
def test_set_route_saves_despite_malformed_cron_file(offline, home, text):
    home.create_local_profile("p", URL, "m", files={"cron/jobs.json": text})
    assert offline.set_route("p", model="n").saved


@pytest.mark.usefixtures("old_hermes")
def test_set_route_reports_cron_jobs_stopped_by_provider_change(offline, home):
    job = {"name": "digest", "model_snapshot": "m", "provider_snapshot": "custom"}
    home.create_local_profile("p", URL, "m", files={"cron/jobs.json": json.dumps([job])})
    assert "digest" in get_finding_text(
        offline.set_route("p", provider="openrouter", model="m"), "cron-stopped"
    )


@pytest.mark.usefixtures("old_hermes")
def test_preset_and_undo_update_cron_model_snapshot(pm, home, ollama):
    def read_jobs():
        return json.loads(home.read_file("p", "cron/jobs.json"))["jobs"]

    job = {"id": "1", "name": "digest", "model_snapshot": "thinker:30b"}
    home.create_local_profile(
        "p", ollama.url, "thinker:30b", files={"cron/jobs.json": json.dumps({"jobs": [job]})}
    )
    assert get_finding_codes(pm.apply_preset("reasoning", "p")) == []
    assert read_jobs() == [job | {"model_snapshot": "thinker:30b-ctx64k"}]
    newer = {"id": "2", "name": "newer", "model_snapshot": "thinker:30b-ctx64k"}
    updated_jobs = json.dumps({"jobs": [read_jobs()[0] | {"last_status": "ok"}, newer]})
    (home.get_directory("p") / "cron/jobs.json").write_text(updated_jobs)
    assert "or provider: newer." in get_finding_text(pm.undo(), "cron-stopped")
    assert read_jobs()[0] == job | {"last_status": "ok"}
