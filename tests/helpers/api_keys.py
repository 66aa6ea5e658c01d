"""URLs and profiles for tests of API key handling."""

from profman.simulator import SimulatedModel

URL_A, URL_B = "http://one.lan:8000/v1", "http://two.lan:8000/v1"


def get_main_route(pm, name="p"):
    return pm.load(name).routes["main"]


def create_profiles_with_distinct_keys(pm, serve, monkeypatch):
    """Create profiles `a` and `b` with different values of `LAB_KEY`."""
    for name in "ab":
        server = serve(SimulatedModel("m", num_ctx=65536), key=f"key-of-{name}")
        monkeypatch.setenv("LAB_KEY", server.key)
        pm.create(name, model="m", base_url=server.url, api_key_env="LAB_KEY")
