"""Tests of `profman.verification.sanitizer`."""

import pytest

from tests.support import posix_only

pytestmark = posix_only


def test_trace_copies_persona_and_memories_for_check_but_not_for_save(
    offline, home, fake_hermes, ollama
):
    files = {"SOUL.md": "You are Pat.", "memories/MEMORY.md": "Pat likes tea."}
    home.create_local_profile("p", ollama.url, "plain", files=files)
    offline.set_route("p", temperature=0.5)
    offline.check("p", rehearse=True)
    save_call, check_call = fake_hermes.get_calls("-z")
    assert "Pat" not in str(save_call)
    assert check_call["files"] == {"SOUL.md": "You are Pat.", "MEMORY.md": "Pat likes tea.\n"}


def test_sanitized_profile_raises_request_timeout(offline, home, fake_hermes, ollama):
    entry = {"base_url": ollama.url, "request_timeout_seconds": 1, "extra_body": {"timeout": 2}}
    home.create_local_profile("p", ollama.url, "plain", extra={"providers": {"custom": entry}})
    offline.check("p", rehearse=True)
    copied_entry = fake_hermes.get_calls("-z")[0]["config"]["providers"]["custom"]
    assert copied_entry["request_timeout_seconds"] == 600
    assert copied_entry["extra_body"] == {"timeout": 2}


@pytest.mark.parametrize("entry", [{}, {"base_url": "http://lab.lan/v1", "enabled": False}])
def test_sanitized_profile_has_no_executables_or_real_llama_server_url(
    offline, home, fake_hermes, ollama, entry
):
    extra = {
        "providers": {"llamacpp": entry},
        "fallback_providers": [{"provider": "llamacpp", "model": "f"}],
        "secrets": {"command": {"enabled": True, "command": "true"}},
        "hooks": {"on_session_start": [{"command": "true"}]},
        "plugins": {"enabled": ["p"]},
        "delegation": {"backend": "profile_routes", "model": "c"},
    }
    home.create_local_profile("p", ollama.url, "plain", extra=extra)
    offline.check("p", rehearse=True)
    config = fake_hermes.get_calls("-z")[0]["config"]
    assert config.keys().isdisjoint({"secrets", "hooks", "plugins", "delegation"})
    recorder_url = config["providers"]["llamacpp"]["base_url"]
    assert "enabled" not in config["providers"]["llamacpp"]
    assert recorder_url.startswith("http://127.0.0.1:")
    assert recorder_url not in (ollama.url, "http://127.0.0.1:8080/v1")
