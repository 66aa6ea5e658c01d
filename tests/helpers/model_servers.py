"""Set up a mock server with profiles, and list its models."""

from profman.simulator import SimulatedModel


def start_server_with_profiles(pm, home, serve, monkeypatch):
    server_with_profiles = serve(*map(SimulatedModel, ("old", "new", "other")))
    monkeypatch.setenv("PROFMAN_SERVERS", server_with_profiles.url)
    home.create_local_profile("default", server_with_profiles.url, "other")
    pm.create("a", preset="reasoning", model="old")
    return server_with_profiles
