"""Tests of `profman.planning.fallback_fields`."""

import pytest

from tests.helpers.fleets import write_fleet
from tests.helpers.local_configs import URL
from tests.support import assert_rejected, get_finding_text, list_chat_requests


def get_request(pm, slot="fallback 1"):
    return pm.show("liam").routes[slot].request


def test_fields_are_probed_and_apply_to_fallback_only(pm, ollama, liam):
    pm.set_route("liam", temperature=0.9)
    pm.add_fallback("liam", model="roomy", temperature=0.4, max_tokens="4k")
    assert get_request(pm).items() >= {"temperature": 0.4, "max_tokens": 4096}.items()
    assert get_request(pm, "main")["temperature"] == 0.9
    assert "max_tokens" not in get_request(pm, "main")
    probes = [body for body in list_chat_requests(ollama) if body["model"] == "roomy"]
    assert 0.4 in [body.get("temperature") for body in probes]


def test_sampling_model_removes_values_and_empty_entry(pm, home, liam):
    pm.add_fallback("liam", model="roomy", temperature=0.4)
    pm.add_fallback("liam", model="roomy", sampling="model")
    assert "temperature" not in get_request(pm)
    assert "providers" not in home.read_config("liam")


def test_fields_keep_those_of_entry_for_whole_server(offline, home):
    entries = {"lab": {"base_url": URL, "extra_body": {"seed": 1}}}
    home.create_local_profile("liam", URL, "m", extra={"providers": entries})
    offline.add_fallback("liam", model="f", top_p=0.5)
    assert get_request(offline).items() >= {"seed": 1, "top_p": 0.5}.items()
    assert home.read_config("liam")["providers"]["lab"] == entries["lab"]


@pytest.mark.parametrize(
    ("version", "extra", "options", "reason"),
    [
        ("0.19.0", {}, {"model": "f"}, "Hermes 0.19 sends every fallback"),
        ("1.0.7", {}, {"model": "f", "provider": "openrouter"}, "not to the provider openrouter"),
        ("1.0.7", {"delegation": {"model": "f"}}, {"model": "f"}, "the delegate model would get"),
        (
            "1.0.7",
            {
                "providers": {"lab": {"base_url": URL}},
                "fallback_providers": [{"provider": "lab", "model": "f"}],
            },
            {"model": "f"},
            "selects providers.lab by name",
        ),
    ],
)
def test_fields_are_rejected_where_hermes_cannot_send_them(
    offline, home, on_hermes, version, extra, options, reason
):
    on_hermes(version)
    home.create_local_profile("liam", URL, "m", extra=extra)
    with assert_rejected("intent-not-carried", home) as caught:
        offline.add_fallback("liam", temperature=0.4, **options)
    assert reason in get_finding_text(caught.value, "intent-not-carried")


def test_field_overridden_by_delegation_is_rejected(offline, home):
    delegation = {"model": "c", "request_overrides": {"extra_body": {"top_p": 0.9}}}
    home.create_local_profile("liam", URL, "m", extra={"delegation": delegation})
    with assert_rejected("setting-overridden", home):
        offline.add_fallback("liam", for_="delegate", model="f", top_p=0.5)


def test_fleet_that_changes_only_field_probes_fallback(pm, liam):
    fleet = "[profiles.liam]\nfallbacks = [{ model = 'roomy', temperature = %s }]\n"
    pm.apply(write_fleet(fleet % 0.4))
    assert "roomy" in str(pm.apply(write_fleet(fleet % 0.5)).verified)
    assert "temperature = 0.5" in pm.capture("liam").text
