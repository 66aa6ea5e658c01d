"""Tests of `profman.archives.retargeting`."""

import pytest

from profman import Profman
from profman.simulator import SimulatedModel
from tests.helpers.root_archives import create_root_archive
from tests.support import Home, get_finding_codes


@pytest.fixture
def root_archive(pm, home, ollama):
    return create_root_archive(pm, home, ollama)


@pytest.fixture
def receiver_home(tmp_path):
    return Home(tmp_path / "elsewhere" / ".hermes")


def test_import_with_base_url_moves_every_slot(root_archive, receiver_home, serve, ollama):
    receiver_server = serve(*(SimulatedModel(name) for name in ("plain", "thinker:30b", "roomy")))
    ollama.requests.clear()
    result = (other := Profman(receiver_home.path)).import_archive(
        root_archive, base_url=receiver_server.url
    )
    routes = [
        route for name in ("default", "liam", "nemo") for route in other.load(name).routes.values()
    ]
    assert ({route.base_url for route in routes}, ollama.requests, get_finding_codes(result)) == (
        {receiver_server.url},
        [],
        [],
    )
    assert other.load("liam").routes["delegate"].body["temperature"] == 0.4
    assert get_finding_codes(other.check("*")) == []


def test_import_with_model_and_url_keeps_tuning_and_reports_missing_fallback(
    root_archive, cli, pm, receiver_home, serve, monkeypatch
):
    receiver_server = serve(SimulatedModel("theirs"), key="their-own-key")
    monkeypatch.setenv("THEIRS", "their-own-key")
    route = "--model", "theirs", "--base-url", receiver_server.url, "--api-key-env", "THEIRS"
    outcome = cli("import", pm.export("nemo").path, *route, "--home", receiver_home.path)
    routes = Profman(receiver_home.path).load("nemo").routes
    assert (outcome.code, routes["main"].body["temperature"]) == (0, 0.4), outcome
    assert routes["main"].model == routes["auxiliary.compression"].model == "theirs-ctx64k"
    assert "lacks roomy" in outcome.err


def test_import_with_only_model_discovers_local_server(
    root_archive, pm, receiver_home, serve, monkeypatch
):
    monkeypatch.setenv("PROFMAN_SERVERS", (receiver_server := serve(SimulatedModel("theirs"))).url)
    (other := Profman(receiver_home.path)).import_archive(pm.export("liam").path, model="theirs")
    assert other.load("liam").routes["main"].base_url == receiver_server.url
