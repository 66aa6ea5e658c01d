"""Tests of `profman.features.secondary_slots`."""

import pytest

from profman.api import ProfmanError
from profman.simulator import SimulatedModel
from tests.helpers.secondary_slots import MAIN_KEY, get_error_code, start_main_server
from tests.support import list_chat_requests


@pytest.fixture
def main_server(home, serve):
    return start_main_server(home, serve)


def test_add_fallback_derives_and_probes_model(pm, main_server):
    assert pm.add_fallback("p", model="small").models == ["small-ctx64k"]
    route = pm.load("p").routes["fallback 1"]
    assert (route.model, route.base_url, route.api_key) == (
        "small-ctx64k",
        main_server.url,
        MAIN_KEY,
    )
    assert "small-ctx64k" in {body["model"] for body in list_chat_requests(main_server)}
    assert not pm.add_fallback("p", model="small").saved


def test_add_fallback_on_other_server_does_not_inherit_main_key(pm, main_server, serve):
    first, second = serve(SimulatedModel("a")), serve(SimulatedModel("b"))
    pm.add_fallback("p", model="a", base_url=first.url)
    pm.add_fallback("p", model="b", base_url=second.url, api_key="sk-second-0123456789")
    routes = pm.load("p").routes
    assert not routes["fallback 1"].has_key
    assert routes["fallback 2"].api_key == "sk-second-0123456789"
    assert MAIN_KEY not in str(first.requests + second.requests)
    pm.clear_fallbacks("p")
    assert list(pm.load("p").routes) == ["main"]
    assert pm.load("p").dotenv == {"MAIN": MAIN_KEY}


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "usage"),
        ({"model": "m"}, "slot-unused"),
        ({"model": "small", "max_turns": 5}, "usage"),
        ({"model": "small", "derive": False}, "window-too-small"),
        ({"model": "smal"}, "model-missing"),
    ],
)
def test_add_fallback_rejects_unusable_route(pm, main_server, options, code):
    before = pm.load("p").contents
    assert get_error_code(pm.add_fallback, "p", **options) == code
    assert pm.load("p").contents == before


def test_set_aux_moves_all_text_tasks_and_probes_route_once(pm, main_server):
    before = pm.load("p").config
    pm.set_aux("p", model="small", timeout=200, temperature=0.1)
    tasks = {slot: r for slot, r in pm.load("p").routes.items() if slot != "main"}
    assert "auxiliary.compression" in tasks and "auxiliary.vision" not in tasks
    assert {(r.model, r.timeout, r.body["temperature"]) for r in tasks.values()} == {
        ("small-ctx64k", 200, 0.1),
        ("small-ctx64k", 300, 0.1),  # Hermes's minimum for compression
    }
    assert len(list_chat_requests(main_server)) <= 4
    pm.clear_aux("p", "compression")
    assert pm.load("p").routes.keys() == {"main", *tasks} - {"auxiliary.compression"}
    pm.undo(), pm.undo()
    assert pm.load("p").config == before


def test_set_aux_suggests_correction_for_misspelt_task(pm, main_server):
    with pytest.raises(ProfmanError, match="Did you mean compression"):
        pm.set_aux("p", "compresion", model="small")


@pytest.mark.parametrize("operation", ["fix", "import"])
def test_fix_and_import_recreate_derived_model_of_secondary_slot(pm, main_server, operation):
    pm.add_fallback("p", model="small")
    pm.set_aux("p", "compression", model="small")
    pm.export("p", "p.tar.gz")
    del main_server.models["small-ctx64k:latest"]
    assert (
        pm.check("p", fix=True) if operation == "fix" else pm.import_archive("p.tar.gz", "q")
    ).ok
    assert "small-ctx64k:latest" in main_server.models


def test_check_reports_model_shared_by_secondary_slots_once(pm, liam):
    pm.add_fallback("liam", model="roomy")
    pm.set_aux("liam", model="roomy")
    assert [line.partition(":")[0] for line in pm.check("liam").verified] == ["plain", "roomy"]
