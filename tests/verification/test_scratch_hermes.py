"""Tests of `profman.verification.scratch_hermes`."""

from pathlib import Path

from tests.support import posix_only

pytestmark = posix_only


def write_fleet(url, models):
    text = f'[defaults]\nbase_url = "{url}"\n'
    for index, model in enumerate(models):
        text += f'[profiles.p{index}]\nmodel = "{model}"\n'
        text += f"temperature = 0.{index + 1}\nmax_turns = {20 + index}\n"
    Path("fleet.toml").write_text(text)
    return "fleet.toml"


def test_apply_fleet_traces_with_one_gateway_and_one_turn_per_config_shape(pm, fake_hermes, ollama):
    result = pm.apply(write_fleet(ollama.url, ["plain", "roomy"] * 3))
    assert len([line for line in result.verified if "sends what" in line]) == 6
    assert [call["command"] for call in fake_hermes.get_calls()] == ["gateway", "-z", "-z"]


def test_create_preset_and_delegate_start_one_gateway(pm, fake_hermes, liam):
    pm.create("nemo", clone_from="liam")
    pm.apply_preset("reasoning", "nemo", model="thinker:30b")
    result = pm.set_delegate("liam", to="nemo")
    assert result.verified[-1].endswith("liam: main, delegate (rehearsed earlier)")
    assert fake_hermes.count_calls("gateway") == 1


def test_trace_starts_no_gateway_on_legacy_hermes(offline, fake_hermes, liam):
    fake_hermes.set_version("0.19.0")
    offline.check("liam", rehearse=True)
    assert [call["command"] for call in fake_hermes.get_calls()] == ["-z"]
