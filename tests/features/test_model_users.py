"""Matching of models to the profiles that use them."""

import pytest

from profman.simulator import SimulatedModel

pytestmark = pytest.mark.usefixtures("later_hermes")


def test_models_matches_profiles_by_server_and_full_model_name(pm, home, serve, monkeypatch):
    first = serve(
        SimulatedModel("a/m", num_ctx=65536, weights="w"),
        SimulatedModel("b/m", num_ctx=65536, weights="w"),
    )
    second = serve(SimulatedModel("a/m"))
    monkeypatch.setenv("PROFMAN_SERVERS", f"{first.url},{second.url}")
    home.create_local_profile("p", first.url, "a/m")
    pm.check("p")
    rows = [(row.used_by, row.loaded) for row in pm.models().models]
    assert rows == [(["p"], True), ([], False), ([], False)]
