"""Tests of `profman.pipeline.review`."""

from unittest.mock import Mock

from profman.pipeline import prompt_prefix
from tests.support import assert_rejected, get_finding_codes


def test_clone_warns_of_inherited_error_but_rejects_missing_model(pm, home, ollama):
    home.create_local_profile("small", ollama.url, "plain", context_length=8192)
    assert get_finding_codes(pm.create("copy", clone_from="small"), "warning") == [
        "context-below-floor"
    ]
    home.create_local_profile("lost", ollama.url, "absent")
    with assert_rejected("model-missing", home):
        pm.create("other", clone_from="lost")


def test_rejected_model_change_does_not_advise_editing_saved_route(pm, home, ollama):
    pm.create("p", model="roomy", runtime="standalone", context=65536)
    with assert_rejected("model-too-small", home) as caught:
        pm.set_route("p", model="small", context=65536)
    assert caught.value.findings[0].fix == "Repeat the change with --context 32768."


def test_change_of_several_slots_reads_recorded_session_once(offline, home, ollama, monkeypatch):
    extra = {"delegation": {"model": "roomy"}}
    home.create_local_profile("p", ollama.url, "plain", extra=extra)
    read_session = Mock(return_value=None)
    monkeypatch.setattr(prompt_prefix, "read_latest_session", read_session)
    assert offline.set_config("p", "model.base_url", "http://127.0.0.1:9/v1").saved
    assert read_session.call_count == 1
