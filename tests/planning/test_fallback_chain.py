"""Tests of `profman.planning.fallback_chain`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.endpoint_sections import PUBLIC_URL
from tests.helpers.fleets import write_fleet
from tests.helpers.secondary_slots import MAIN_KEY, start_main_server
from tests.support import assert_rejected, get_finding_codes, get_finding_text

SLOT = "delegation.fallback_providers[0]"
CHILD_KEY = "sk-child-0123456789abcdef"


@pytest.fixture
def child_server(pm, home, serve):
    """The server of the delegate of the profile `p`."""
    start_main_server(home, serve)
    server = serve(*(SimulatedModel(name) for name in ("child", "spare", "next")))
    pm.set_delegate("p", model="child", base_url=server.url, api_key=CHILD_KEY)
    return server


def test_delegate_fallback_is_found_on_delegate_server_with_its_key(pm, home, child_server):
    result = pm.add_fallback("p", for_="delegate", model="spare")
    route = pm.show("p", reveal=True).routes[SLOT]
    assert (route.model, route.base_url) == ("spare-ctx64k", child_server.url)
    assert route.api_key == CHILD_KEY
    assert "spare-ctx64k: serves 65,536" in str(result.verified)
    assert "fallback_providers" not in home.read_config("p")
    assert not pm.add_fallback("p", for_="delegate", model="spare").changes


def test_commands_keep_both_chains_apart(cli, home, child_server):
    before = home.read_config("p")
    assert cli("fallback", "add", "p", "--model", "small").code == 0
    assert cli("fallback", "add", "p", "--for", "delegate", "--model", "spare").code == 0
    assert list(cli("fallback", "list", "p", "--json").json["routes"]) == ["fallback 1"]
    assert list(cli("fallback", "list", "p", "--for", "delegate", "--json").json["routes"]) == [
        SLOT
    ]
    assert list(cli("delegate", "show", "p", "--json").json["routes"]) == ["delegate", SLOT]
    assert SLOT in cli("show", "p").out
    cli("fallback", "clear", "p")
    assert "spare" in cli("fallback", "list", "p", "--for", "delegate").out
    cli("fallback", "clear", "p", "--for", "delegate")
    assert home.read_config("p") == before


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"for_": "delegate", "model": "absent"}, "model-missing"),
        ({"for_": "delegate", "model": "child"}, "slot-unused"),
        ({"for_": "vision", "model": "spare"}, "usage"),
    ],
)
def test_invalid_delegate_fallback_is_rejected(pm, home, child_server, options, code):
    with assert_rejected(code, home):
        pm.add_fallback("p", **options)


def test_delegate_may_fall_back_to_main_model(pm, child_server):
    assert not get_finding_codes(pm.add_fallback("p", for_="delegate", model="m"))
    assert pm.show("p", reveal=True).routes[SLOT].api_key == MAIN_KEY


def test_delegate_fallback_is_rejected_on_legacy_hermes(pm, home, child_server, on_hermes):
    on_hermes("0.19.0")
    with assert_rejected("intent-not-carried", home):
        pm.add_fallback("p", for_="delegate", model="spare")


def test_local_only_rejects_public_delegate_fallback(offline, home, child_server):
    offline.set_route("p", local_only=True)
    with assert_rejected("not-local", home):
        offline.add_fallback("p", for_="delegate", model="x", base_url=PUBLIC_URL)


def test_delegate_fallback_keeps_keys_on_their_servers(pm, home, serve, child_server):
    other = serve(SimulatedModel("spare", num_ctx=65536))
    pm.add_fallback("p", for_="delegate", model="spare", base_url=other.url)
    assert MAIN_KEY not in str(other.requests) and CHILD_KEY not in str(other.requests)
    reference = home.read_config("p")["delegation"]["api_key"]
    with assert_rejected("key-leak", home):
        pm.set_config("p", f"{SLOT}.api_key", reference)


def test_secret_in_delegate_overrides_blocks_fallback_on_other_server(offline, home, child_server):
    offline.set_config("p", "delegation.request_overrides.extra_body.api_key", "sk-body-0123456789")
    with assert_rejected("key-leak", home):
        offline.add_fallback("p", for_="delegate", model="x", base_url=PUBLIC_URL)


def test_replace_model_changes_delegate_fallback(pm, child_server):
    pm.add_fallback("p", for_="delegate", model="spare")
    pm.replace_model("spare", "next")
    assert pm.show("p").routes[SLOT].model == "next-ctx64k"


def test_clear_delegate_keeps_chain_and_says_so(pm, child_server):
    pm.add_fallback("p", for_="delegate", model="spare")
    result = pm.clear_delegate("p")
    assert "fallback clear p --for delegate" in get_finding_text(result, "delegate-limits")
    assert SLOT in pm.show("p").routes


def test_first_delegate_fallback_notes_that_main_chain_is_replaced(pm, liam):
    pm.add_fallback("liam", model="roomy")
    result = pm.add_fallback("liam", for_="delegate", model="thinker:30b")
    assert "no longer use the main model's" in get_finding_text(result, "delegate-limits")


def test_delegate_chain_survives_capture_and_apply(pm, home, liam):
    pm.set_delegate("liam", model="roomy")
    pm.add_fallback("liam", for_="delegate", model="thinker:30b", temperature=0.4)
    pm.add_fallback("liam", for_="delegate", model="plain")
    text = pm.capture("liam").text
    assert "delegate_fallbacks" in text and "fallback_providers" not in text
    assert not pm.apply(write_fleet(text)).changes
    pm.apply(write_fleet(text.replace("profiles.liam", "profiles.copy")))
    for section in ("delegation", "providers"):
        assert home.read_config("copy")[section] == home.read_config("liam")[section]
    pm.apply(write_fleet("[profiles.copy]\ndelegate_fallbacks = ['plain']\n"))
    routes = pm.show("copy").routes
    assert (list(routes), routes[SLOT].model) == (["main", "delegate", SLOT], "plain")
    assert "profman-fallback" not in home.read_file("copy")
