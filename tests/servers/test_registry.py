"""Tests of `profman.servers.registry`."""

from profman.simulator import SimulatedOutput


def test_check_all_lists_models_once_and_loads_one_at_a_time(pm, home, ollama):
    loaded_counts = []
    for model in ollama.models.values():
        model.script = lambda _: loaded_counts.append(len(ollama.loaded)) or SimulatedOutput()
    for index in range(12):
        home.create_local_profile(f"p{index}", ollama.url, ["roomy", "plain"][index % 2])
    assert pm.check("*").ok
    paths = [request.path for request in ollama.requests]
    assert (paths.count("/v1/models"), paths.count("/api/tags"), set(loaded_counts)) == (1, 1, {1})
