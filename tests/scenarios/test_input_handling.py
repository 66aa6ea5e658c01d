"""Every input takes effect or is rejected with an error."""

import pytest

from profman import Profman
from tests.helpers.local_configs import LAN_URL, get_request_body
from tests.support import assert_rejected, get_finding_text

SAMPLING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}


@pytest.fixture
def profile_with_sampling(offline, home):
    home.create_local_profile("p", LAN_URL, "m")
    offline.set_route("p", temperature=0.6)
    offline.set_config("p", "providers.profman.extra_body", SAMPLING | {"mirostat": 1})


@pytest.mark.parametrize(
    "read_toolsets",
    [lambda profile: profile.get("toolsets"), lambda profile: profile.config["toolsets"]],
)
def test_set_config_saves_mutated_value_of_loaded_profile(offline, home, read_toolsets):
    home.create_profile("p", {"toolsets": ["file"]})
    toolsets = read_toolsets(offline.load("p"))
    toolsets.append("web")
    offline.set_config("p", "toolsets", toolsets)
    assert home.read_config("p") == {"toolsets": ["file", "web"]}


def test_save_preset_keeps_every_request_field(offline, home, profile_with_sampling):
    offline.save_preset("mine", source="p")
    home.create_local_profile("q", "http://other.lan/v1", "other")
    offline.apply_preset("mine", "q")
    assert get_request_body(offline, "q") == get_request_body(offline)


def test_set_route_to_other_model_keeps_sampling_and_reports_dropped_fields(
    offline, profile_with_sampling
):
    result = offline.set_route("p", model="other")
    assert get_request_body(offline).items() >= SAMPLING.items()
    assert "mirostat" in get_finding_text(result, "intent-not-carried")


def test_set_route_accepts_api_key_for_hosted_url_without_provider(offline, home, monkeypatch):
    home.create_profile(
        "p", {"model": {"default": "m", "base_url": "https://api.groq.com/openai/v1"}}
    )
    monkeypatch.setenv("K", "made-up")
    offline.set_route("p", api_key_env="K")
    assert offline.load("p").routes["main"].api_key == "made-up"


@pytest.mark.parametrize(
    ("key", "value"), [("terminal.timeout", "5m"), ("session_reset.idle_minutes", "30m")]
)
def test_set_config_rejects_duration_suffix_for_number(offline, home, key, value):
    home.create_profile("p")
    with assert_rejected("value-invalid", home):
        offline.set_config("p", key, value)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda pm: pm.tune("liam"), id="tune"),
        pytest.param(lambda pm: pm.ask("liam", "Hello"), id="ask"),
        pytest.param(lambda pm: pm.doctor("liam"), id="doctor"),
        pytest.param(lambda pm: pm.models(), id="models"),
    ],
)
def test_offline_mode_rejects_commands_that_require_server(offline, liam, ollama, call):
    with assert_rejected("usage"):
        call(offline)
    assert ollama.requests == []


def test_apply_resolves_paths_relative_to_fleet_file(offline, home, tmp_path):
    (tmp_path / "mine.toml").write_text('max_turns = 7\npersona = "me.md"')
    (tmp_path / "me.md").write_text("Be brief.")
    (tmp_path / "fleet.toml").write_text('[profiles.p]\npreset = "mine.toml"')
    offline.apply(tmp_path / "fleet.toml")
    assert home.read_config("p")["agent"] == {"max_turns": 7}
    assert home.read_file("p", "SOUL.md") == "Be brief.\n"


def test_capture_and_apply_preserve_preset_name(pm, ollama):
    pm.create("p", preset="reasoning", model="roomy")
    pm.capture(output="fleet.toml")
    Profman("elsewhere").apply("fleet.toml")
    assert Profman("elsewhere").show("p").preset == "reasoning"


def test_set_delegate_rejects_runtime_option(offline, home, liam):
    with assert_rejected("usage", home):
        offline.set_delegate("liam", model="m", runtime="standalone")


def test_set_route_without_options_is_usage_error(pm, home, liam):
    with assert_rejected("usage", home):
        pm.set_route("liam")
