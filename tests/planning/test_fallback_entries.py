"""Tests of `profman.planning.fallback_entries`."""

from profman.simulator import SimulatedModel
from tests.support import get_finding_codes, get_finding_text


def test_entry_follows_derived_and_replaced_model(pm, home, ollama, liam):
    pm.add_fallback("liam", model="thinker:30b", temperature=0.4)
    pm.add_fallback("liam", model="thinker:30b", context="128k")
    assert pm.show("liam").routes["fallback 1"].request["temperature"] == 0.4
    pm.replace_model("thinker:30b", "roomy")
    model = pm.show("liam").routes["fallback 1"].model
    entry = {"base_url": ollama.url, "default_model": model, "extra_body": {"temperature": 0.4}}
    assert model.startswith("roomy")
    assert home.read_config("liam")["providers"] == {"profman-fallback-1": entry}


def test_entry_is_not_moved_to_model_of_delegate(pm, liam):
    pm.set_delegate("liam", model="roomy")
    pm.add_fallback("liam", model="thinker:30b", presence_penalty=1)
    result = pm.replace_model("thinker:30b", "roomy")
    assert "presence_penalty" in get_finding_text(result, "intent-not-carried")
    assert "presence_penalty" not in pm.show("liam").routes["delegate"].request


def test_shared_entry_is_removed_with_its_last_fallback(pm, home, liam):
    pm.add_fallback("liam", model="roomy")
    result = pm.add_fallback("liam", for_="delegate", model="roomy", temperature=0.4)
    assert "fallback 1 has the same model" in get_finding_text(result, "intent-not-carried")
    pm.clear_fallbacks("liam", for_="delegate")
    assert pm.show("liam").routes["fallback 1"].request["temperature"] == 0.4
    pm.clear_fallbacks("liam")
    assert "providers" not in home.read_config("liam")


def test_named_second_server_is_inlined_for_request_fields(pm, home, serve, liam):
    second = serve(SimulatedModel("plain", num_ctx=65536))
    pm.add_fallback("liam", model="plain", base_url=second.url, api_key="second-key-0123456789")
    assert home.read_config("liam")["fallback_providers"][0]["provider"] == "profman-fallback-1"
    pm.add_fallback("liam", model="plain", base_url=second.url, temperature=0.4)
    assert not pm.add_fallback("liam", model="plain", base_url=second.url).changes
    route = pm.show("liam", reveal=True).routes["fallback 1"]
    assert (route.request["temperature"], route.api_key) == (0.4, "second-key-0123456789")
    assert not get_finding_codes(pm.check("liam"))


def test_check_reports_entry_after_manual_change_of_model(offline, liam):
    offline.add_fallback("liam", model="roomy", temperature=0.4)
    result = offline.set_config("liam", "fallback_providers[0].model", "thinker:30b")
    assert "providers.profman-fallback-1" in get_finding_text(result, "tuning-lost")


def test_entry_follows_fallback_to_server_of_import(pm, serve, liam):
    pm.add_fallback("liam", model="roomy", temperature=0.4)
    archive = pm.export("liam").path
    server = serve(*(SimulatedModel(name, num_ctx=65536) for name in ("plain", "roomy")))
    pm.import_archive(archive, name="copy", base_url=server.url)
    route = pm.show("copy").routes["fallback 1"]
    assert (route.base_url, route.request["temperature"]) == (server.url, 0.4)


def test_delegate_with_model_of_fallback_gets_its_own_entry(pm, liam):
    pm.add_fallback("liam", model="thinker:30b", temperature=0.4)
    pm.set_delegate("liam", model="thinker:30b", temperature=0.7)
    routes = pm.show("liam").routes
    assert routes["fallback 1"].request["temperature"] == 0.4
    assert routes["delegate"].request["temperature"] == 0.7
