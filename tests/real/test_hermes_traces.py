"""`--rehearse` traces real Hermes on a sanitized profile, and reports mispredicted requests."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from profman.formats import urls
from profman.hermes import endpoints, fields
from profman.hermes.settings import SourcedValue
from profman.store import installation
from profman.verification import mock_servers
from tests.helpers.polling import wait_until
from tests.support import assert_rejected, get_finding_codes, get_finding_text, spawn_profman

KEYS = {"MAIN_KEY": "real-main-0123456789", "CHILD_KEY": "real-child-0123456789"}


@pytest.fixture
def marker_file(home, ollama, tmp_path):
    """Create profile `p` with a delegate, a fallback, a hook, an MCP server and a plugin.

    Return the path of the file that the last three create if they are executed.
    """
    marker_path, other = tmp_path / "ran", "http://lab.lan:8000/v1"
    extra = {
        "providers": {"t": {"base_url": ollama.url, "extra_body": {"temperature": 0.3}}},
        "delegation": {"model": "c", "base_url": other, "api_key": "${CHILD_KEY}"},
        "fallback_providers": [
            {"provider": "custom", "model": "f", "base_url": other, "api_key": "${CHILD_KEY}"}
        ],
        "hooks": {"on_session_start": [{"command": f"touch {marker_path}"}]},
        "hooks_auto_accept": True,
        "mcp_servers": {"s": {"command": "touch", "args": [str(marker_path)]}},
        "plugins": {"enabled": ["p"]},
    }
    files = {
        "SOUL.md": "You are Pat.",
        "memories/MEMORY.md": f"The key is {KEYS['MAIN_KEY']}.",
        "plugins/p/plugin.yaml": "name: p",
        "plugins/p/__init__.py": f"open({str(marker_path)!r}, 'w')",
    }
    env = "".join(f"{name}={key}\n" for name, key in KEYS.items())
    home.create_local_profile("p", ollama.url, "roomy", env, files, extra, api_key="${MAIN_KEY}")
    return marker_path


@pytest.fixture
def untested_build(monkeypatch):
    """Make profman treat the installed Hermes as a build that it was not tested on."""
    find_installation = installation.find_installation

    def find_untested_installation(root):
        hermes = find_installation(root)
        return hermes._replace(rules=replace(hermes.rules, is_untested=True))

    monkeypatch.setattr(installation, "find_installation", find_untested_installation)


@pytest.fixture(autouse=True)
def _extend_trace_timeout(monkeypatch):
    monkeypatch.setattr("profman.verification.scratch_hermes.TIMEOUT_SECONDS", 3600)


def list_processes_under(directory):
    processes = psutil.process_iter(["environ"])
    homes = {process: (process.info["environ"] or {}).get("HOME", "") for process in processes}
    return [process for process, home in homes.items() if home.startswith(str(directory))]


def test_trace_matches_prediction_without_side_effects(
    offline, home, hermes, marker_file, ollama, tmp_path, monkeypatch
):
    recorded_requests, scratch = [], tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    handle_request = mock_servers._RecordingServer.handle_request
    monkeypatch.setattr(
        mock_servers._RecordingServer,
        "handle_request",
        lambda self, sent: recorded_requests.append(sent) or handle_request(self, sent),
    )
    offline.check("p")  # this fills the cache of Hermes's tables
    before = home.take_snapshot()

    result = offline.check("p", rehearse=True)

    assert get_finding_codes(result) == []
    assert result.verified[0].endswith("main, delegate, fallback 1")
    assert "hooks, MCP servers, plugins" in get_finding_text(result, "not-checked")
    assert "The key is" in str(recorded_requests)
    assert [key for key in KEYS.values() if key in str(recorded_requests)] == []
    assert (marker_file.exists(), ollama.requests, list(scratch.iterdir())) == (False, [], [])
    assert list_processes_under(scratch) == []
    assert home.take_snapshot() == before


def test_trace_reports_mispredicted_field(offline, hermes, marker_file, monkeypatch):
    monkeypatch.setattr(fields, "_get_entry_fields", lambda *_: {})
    result = offline.check("p", rehearse=True)
    assert "sent 0.3 as temperature, where none was expected" in get_finding_text(
        result, "rehearsal-differs"
    )
    assert result.verified == []


def test_trace_reports_mispredicted_key(offline, home, hermes, monkeypatch):
    extra = {"delegation": {"model": "c", "base_url": "http://lab.lan:2/v1"}}
    home.create_local_profile(
        "p", "http://lab.lan:1/v1", "m", "K=real-key-1234", extra=extra, api_key="${K}"
    )
    resolve_delegate = endpoints.resolve_delegate_endpoint
    monkeypatch.setattr(
        endpoints,
        "resolve_delegate_endpoint",
        lambda *args: resolve_delegate(*args)._replace(key=SourcedValue()),
    )
    text = get_finding_text(offline.check("p", rehearse=True), "key-leak")
    assert "In the rehearsal, Hermes sent K to http://lab.lan:2" in text


def test_trace_reports_profile_that_hermes_cannot_start(offline, home, hermes):
    home.create_local_profile("p", "http://lab.lan/v1", "m", context_length=8192)
    text = get_finding_text(offline.check("p", rehearse=True), "rehearsal-differs")
    assert "Hermes sent no request" in text
    assert "64,000" in text


def test_write_commands_trace_once_on_untested_build(pm, hermes, liam, untested_build):
    pm.create("nemo", clone_from="liam")
    result = pm.apply_preset("reasoning", "nemo", model="thinker:30b")
    assert result.verified[-1].endswith("sends what `show` reports for nemo: main")
    result = pm.set_delegate("liam", to="nemo")
    assert result.verified[-1].endswith("liam: main, delegate (rehearsed earlier)")
    assert pm.set_config("liam", "display.compact", True).verified == []


def test_trace_mismatch_rejects_save(
    offline, home, current_hermes, liam, untested_build, monkeypatch
):
    offline.check("liam")  # this fills the cache of Hermes's tables
    monkeypatch.setattr(fields, "supports_max_tokens_key", lambda settings: True)
    with assert_rejected("rehearsal-differs", home) as caught:
        offline.set_config("liam", "model.max_tokens", 500)
    assert "config unset liam model.max_tokens" in get_finding_text(
        caught.value, "rehearsal-differs"
    )


def test_trace_of_llamacpp_provider_sends_no_request_to_real_server(
    offline, home, current_hermes, ollama
):
    extra = {
        "fallback_providers": [{"provider": "llamacpp", "model": "roomy"}],
        "local_runtime": {"detect_ports": [urls.parse_origin(ollama.url)[2]]},
    }
    home.create_profile("p", {"model": {"provider": "llamacpp", "default": "plain"}, **extra})
    result = offline.check("p", rehearse=True)
    assert result.verified[-1].endswith("main, fallback 1")
    assert ollama.requests == []


def test_sigkill_leaves_no_gateway_or_socket(current_hermes, liam, tmp_path, monkeypatch):
    scratch = tmp_path / ("too-long-for-a-socket-path" * 4)
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with spawn_profman("check", "liam", "--rehearse", "--offline") as process:
        while not (pointers := list(scratch.glob("*/root/gateway.sock.path"))):
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        socket_path = Path(pointers[0].read_text())
        assert socket_path.is_socket()
        assert list_processes_under(scratch)
        process.kill()
    wait_until(lambda: not list(scratch.iterdir()))
    assert list_processes_under(scratch) == []
    assert not socket_path.parent.exists()


def test_doctor_traces_hermes_requests(pm, hermes, liam):
    steps = {step.question: step.status for step in pm.doctor("liam").steps}
    assert steps["Does Hermes send what is set?"] == "ok"


def test_trace_reports_no_difference_for_url_query_fallbacks_and_long_persona(
    offline, home, hermes
):
    url, other = "http://lab.lan/v1?api-version=1", "http://other.lan/v1"
    extra = {
        "providers": {
            "x": {"base_url": other},
            "t": {"base_url": url, "extra_body": {"stream_options": {"include_usage": True}}},
        },
        "fallback_providers": [
            {"provider": "custom", "model": "a", "base_url": "http://lab.lan/v1"},
            {"provider": "custom:x", "model": "b"},
            {"provider": "custom", "model": "c", "base_url": other},
        ],
    }
    home.create_local_profile(
        "p", url, "m", extra=extra, files={"SOUL.md": "You are Bob, and brief. " * 1500}
    )
    assert get_finding_codes(offline.check("p", rehearse=True)) == ["persona-long"]


def test_trace_reports_prompt_larger_than_estimate(offline, hermes, liam, monkeypatch):
    monkeypatch.setattr("profman.hermes.prompt.estimate_toolset_tokens", lambda *_: {})
    assert "longer than predicted" in get_finding_text(
        offline.check("liam", rehearse=True), "rehearsal-differs"
    )


def test_trace_accepts_model_name_that_implies_small_context(offline, home, hermes, ollama):
    other = {"provider": "custom", "model": "gemma", "base_url": "http://lab.lan:8000/v1"}
    extra = {"fallback_providers": [other | {"api_key": "none"}], "platform_toolsets": {"cli": []}}
    home.create_local_profile("p", ollama.url, "roomy", extra=extra)
    result = offline.check("p", rehearse=True)
    assert get_finding_codes(result) == []
    assert result.verified[0].endswith("main, fallback 1")
