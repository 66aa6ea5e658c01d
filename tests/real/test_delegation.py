"""Real Hermes uses the delegate that profman sets."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.certificates import PrivateCaServer, create_tls_profile
from tests.real.scripts import CLOUD_KEY, delegate_once
from tests.support import list_chat_requests


def strip_conversation(body):
    return {key: value for key, value in body.items() if key not in ("messages", "tools")}


@pytest.mark.parametrize("arrangement", ["other server", "same server", "same model"])
def test_set_delegate_changes_child_request_only(pm, home, hermes, serve, arrangement):
    models = [
        SimulatedModel("parent", num_ctx=131072, script=delegate_once),
        SimulatedModel("child"),
    ]
    cloud = serve(*models)
    local = serve(models[1]) if arrangement == "other server" else cloud
    extra = {"platform_toolsets": {"cli": ["delegation"]}}
    home.create_local_profile(
        "p",
        cloud.url,
        "parent",
        env=f"CLOUD={CLOUD_KEY}\n",
        api_key="${CLOUD}",
        context_length=131072,
        extra=extra,
    )
    pm.set_route("p", temperature=0.9)

    def capture_parent_request():
        cloud.requests.clear()
        assert hermes("-p", "p", "-z", "go").returncode == 0
        return strip_conversation(
            next(body for body in list_chat_requests(cloud) if body.get("tools"))
        )

    before = capture_parent_request()
    model = "parent" if arrangement == "same model" else "child"
    pm.set_delegate("p", model=model, base_url=local.url)
    assert capture_parent_request() == before

    child = next(
        body
        for body in list_chat_requests(local)[::-1]
        if body["messages"][-1]["content"] == "Say PONG"
    )
    assert child["model"] == ("parent" if arrangement == "same model" else "child-ctx64k")
    assert (child["reasoning_effort"], child["temperature"]) == ("high", 0.2)
    assert (CLOUD_KEY in str(local.requests)) == (local is cloud)


def test_set_delegate_enables_delegation_for_restricted_toolsets(pm, home, hermes, serve):
    server = serve(
        SimulatedModel("parent", num_ctx=65536, script=delegate_once),
        SimulatedModel("child", num_ctx=65536),
    )
    home.create_local_profile(
        "p", server.url, "parent", extra={"platform_toolsets": {"cli": ["file"]}}
    )
    pm.set_delegate("p", model="child")
    server.requests.clear()
    assert hermes("-p", "p", "-z", "go").returncode == 0
    assert "child" in [body["model"] for body in list_chat_requests(server)]


@pytest.mark.parametrize("trust_method", ["entry", "unverified"])
def test_copied_delegate_reaches_server_with_private_ca(
    pm, home, hermes, serve, tmp_path, trust_method
):
    pem = tmp_path / "authority.pem"
    private = serve(make=PrivateCaServer, authority_file=pem)
    create_tls_profile(home, "q", private.url, trust_method, pem)
    parent = serve(SimulatedModel("parent", num_ctx=131072, script=delegate_once))
    home.create_local_profile("p", parent.url, "parent", extra={"platform_toolsets": {"cli": []}})
    pm.set_delegate("p", to="q")
    hermes("-p", "p", "-z", "go")
    assert "Say PONG" in [body["messages"][-1]["content"] for body in list_chat_requests(private)]
