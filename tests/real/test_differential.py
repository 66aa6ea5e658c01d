"""What `show` says is sent must be what real Hermes sends."""

import tempfile
from itertools import count
from pathlib import Path

import pytest

from profman import Profman
from profman.servers.probe_session import build_probe_request_fields
from profman.servers.registry import ServerRegistry
from profman.simulator import SimulatedModel
from tests import differential
from tests.differential_cases import TOOLS
from tests.fake_servers import FakeOpenAiServer
from tests.real.conftest import HERMES_ENVIRONMENT_OVERRIDE
from tests.real.hermes import Hermes, stop_processes
from tests.real.scripts import delegate_once
from tests.support import Home, list_chat_requests

PROFILE_NUMBERS = count()


@pytest.fixture(scope="module")
def shared_home():
    """One root for all cases, so that one gateway serves them. A short path fits its socket."""
    with tempfile.TemporaryDirectory() as directory:
        home = Home(Path(directory, "root"))
        yield home
        stop_processes(home)


@pytest.fixture
def shared_hermes(hermes, shared_home):
    return Hermes(hermes.environment, shared_home)


@pytest.fixture
def profile_name(shared_hermes):
    name = f"case{next(PROFILE_NUMBERS)}"
    with shared_hermes.serve_profile(name):
        yield name


def choose_skipped_mode(profman, profile_name, case_name):
    """Return the mode that the default run skips to save time. The two alternate between cases.

    None is skipped if the modes are predicted to differ, or if PROFMAN_TEST_HERMES is set.
    """
    routes = profman.load(profile_name).routes.values()
    if HERMES_ENVIRONMENT_OVERRIDE or any(route.body != route.one_shot_body for route in routes):
        return None
    case_index = list(differential.ROUTE_CASES).index(case_name)
    return ("request", "one_shot_request")[case_index % 2]


@pytest.mark.parametrize("case_name", differential.ROUTE_CASES)
def test_show_matches_request_sent_by_hermes(
    shared_hermes, shared_home, profile_name, monkeypatch, case_name
):
    if shared_hermes.is_legacy and case_name in differential.CURRENT_CASES:
        pytest.skip("needs Hermes 1.0: set PROFMAN_TEST_HERMES to its Python environment")
    for name, value in differential.SHELL_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with differential.start_servers() as servers:
        differential.write_route_case(shared_home, profile_name, case_name, servers)
        profman = Profman(shared_home.path)
        skipped_mode = choose_skipped_mode(profman, profile_name, case_name)
        record = differential.record_route_case(
            shared_hermes, profile_name, case_name, servers, skipped_mode
        )
        differential.assert_route_matches(profman, profile_name, case_name, servers, record)


@pytest.mark.parametrize("case_name", TOOLS)
def test_show_matches_tools_sent_by_hermes(shared_hermes, shared_home, profile_name, case_name):
    with differential.start_servers() as servers:
        differential.write_toolset_case(shared_home, profile_name, case_name, servers)
        record = differential.record_toolset_case(shared_hermes, profile_name, servers)
    differential.assert_toolsets_match(Profman(shared_home.path), profile_name, case_name, record)


@pytest.mark.parametrize("slot", ["delegate", "fallback 1"])
def test_route_predicts_headers_sent_to_other_server(pm, home, hermes, serve, slot):
    models = [SimulatedModel("m", script=delegate_once), SimulatedModel("c")]
    main_server, other_server = (serve(*models, make=FakeOpenAiServer) for _ in range(2))
    other = {"provider": "custom", "model": "c", "base_url": other_server.url, "api_key": "own-key"}
    extra = {"delegation": other} if slot == "delegate" else {"fallback_providers": [other]}
    extra["platform_toolsets"] = {"cli": ["delegation"]}
    model = "m" if slot == "delegate" else "gone"
    home.create_local_profile(
        "p", main_server.url, model, extra=extra, default_headers={"X-Api-Key": "for-near"}
    )
    hermes("-p", "p", "-z", "go")
    assert "for-near" in {request.headers.get("x-api-key") for request in other_server.requests}
    assert [
        credential.value for credential in pm.load("p").routes[slot].misdirected_credentials
    ] == ["for-near"]


def test_probe_sends_same_fields_as_hermes_to_ollama(pm, home, hermes, ollama):
    home.create_local_profile(
        "p",
        ollama.url,
        "thinker:30b",
        context_length=70000,
        extra={"platform_toolsets": {"cli": []}},
    )
    route = pm.load("p").routes["main"]
    hermes("-p", "p", "chat", "-q", "go", "-Q")
    assert differential.get_fields(list_chat_requests(ollama)[0]) == build_probe_request_fields(
        ServerRegistry(route.rules), route
    )
