"""Tests of `profman.planning.target`."""

from tests.support import assert_rejected, create_unreachable_url


def test_set_route_does_not_replace_unreachable_server(pm, home, ollama):
    home.create_local_profile("p", create_unreachable_url(), "old")
    with assert_rejected("server-unreachable", home):
        pm.set_route("p", model="roomy")
