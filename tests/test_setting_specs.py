"""Tests of `profman.setting_specs`."""

import tomllib
from pathlib import Path

import pytest

from profman.hermes.route import DELEGATE, MAIN
from tests.support import assert_rejected, list_chat_requests


@pytest.fixture
def profile_with_top_p(pm, ollama):
    pm.create("nemo", model="roomy", top_p=0.9)


def get_top_p(pm, name, slot=MAIN):
    return pm.load(name).routes[slot].body.get("top_p")


def test_top_p_flag_is_sent_to_server(cli, ollama):
    cli("create", "nemo", "--model", "roomy", "--top-p", "0.9")
    assert list_chat_requests(ollama)[-1]["top_p"] == 0.9


@pytest.mark.parametrize("value", ["1.5", "-0.1", "nan"])
def test_create_rejects_top_p_out_of_range(cli, ollama, value):
    outcome = cli("create", "nemo", "--model", "roomy", "--top-p", value)
    assert outcome.code != 0
    assert "from 0 to 1" in outcome.text


def test_apply_preset_sets_top_p(pm, liam):
    Path("narrow.toml").write_text("format = 1\ntop_p = 0.5\n")
    pm.apply_preset("narrow.toml", "liam")
    assert get_top_p(pm, "liam") == 0.5


def test_apply_fleet_sets_top_p(pm, ollama):
    Path("fleet.toml").write_text('[profiles.nemo]\nmodel = "roomy"\ntop_p = 0.7\n')
    pm.apply("fleet.toml")
    assert get_top_p(pm, "nemo") == 0.7


def test_preset_save_keeps_top_p(cli, pm, profile_with_top_p, liam):
    cli("preset", "save", "mine", "--from", "nemo")
    pm.apply_preset("mine", "liam")
    assert get_top_p(pm, "liam") == 0.9


def test_capture_includes_top_p_when_configured(pm, profile_with_top_p):
    assert tomllib.loads(pm.capture().text)["profiles"]["nemo"]["top_p"] == 0.9


def test_set_delegate_copies_top_p_from_target(pm, profile_with_top_p, liam):
    pm.set_delegate("liam", to="nemo")
    assert get_top_p(pm, "liam", DELEGATE) == 0.9
    assert get_top_p(pm, "liam") is None


def test_set_route_rejects_top_p_that_overflows_float(pm, liam):
    with assert_rejected("value-invalid"):
        pm.set_route("liam", top_p=10**400)
