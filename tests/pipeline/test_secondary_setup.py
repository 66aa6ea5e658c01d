"""Tests of `profman.pipeline.secondary_setup`."""

from pathlib import Path

from profman.simulator import SimulatedModel
from tests.helpers.fleets import write_fleet
from tests.support import get_finding_text


def test_apply_preset_sets_fallbacks_and_auxiliary_tasks(pm, liam):
    Path("mine.toml").write_text(
        'extends = "reasoning"\nfallbacks = ["roomy"]\naux.model = "roomy"\n'
    )
    pm.apply_preset("mine.toml", "liam")
    routes = pm.load("liam").routes
    assert routes["fallback 1"].model == routes["auxiliary.compression"].model == "roomy"


def test_secondary_slots_without_url_use_main_server(pm, serve):
    fleet = (
        '[profiles.a]\nruntime = "hermes"\nmodel = "m"\nfallbacks = ["n", "n"]\naux.model = "n"\n'
    )
    for _ in range(2):
        url = serve(*(SimulatedModel(name, num_ctx=65536) for name in "mn")).url
        result = pm.apply(write_fleet(f'{fleet}base_url = "{url}"\n'))
        assert {route.base_url for route in pm.load("a").routes.values()} == {url}
        assert not get_finding_text(result, "slot-unused")
    pm.apply(write_fleet("[profiles.a]\naux = []\n"))
    assert list(pm.load("a").routes) == ["main", "fallback 1"]
