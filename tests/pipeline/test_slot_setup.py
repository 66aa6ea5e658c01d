"""Tests of `profman.pipeline.slot_setup`."""

from contextlib import closing

import pytest

from profman.hermes.route import MAIN
from profman.pipeline.context import Context, Options
from profman.pipeline.slot_setup import set_up_slot
from profman.planning.draft import Draft
from profman.request import Request
from profman.simulator import SimulatedModel


def plan_main_slot(context, /, **options):
    draft = Draft(context.root.read_profile("liam"))
    set_up_slot(context.servers, draft, MAIN, Request.from_options(options))
    return draft


@pytest.fixture
def context(home):
    with closing(Context(Options(home.path))) as context:
        yield context


def test_set_up_slot_plans_derived_model_without_creating_it(context, liam, ollama):
    draft = plan_main_slot(context, model="thinker:30b", context=65536)
    assert [action.name for action in draft.actions] == ["thinker:30b-ctx64k"]
    assert "thinker:30b-ctx64k" not in ollama.models


def test_set_up_slot_discovers_server_if_configured_one_lacks_model(context, home, ollama, serve):
    home.create_local_profile("liam", serve(SimulatedModel("other")).url, "other")
    assert plan_main_slot(context, model="roomy").get_route(MAIN).base_url == ollama.url


def test_set_up_slot_keeps_server_if_no_server_has_model(context, liam, ollama):
    route = plan_main_slot(context, model="absent").get_route(MAIN)
    assert (route.model, route.base_url) == ("absent", ollama.url)
