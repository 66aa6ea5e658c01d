"""Seeded sequences of commands, with the invariants checked after each command."""

import random
from contextlib import suppress

import pytest

from profman import ProfmanError
from profman.simulator import SimulatedModel

MODELS = ("thinker:30b", "roomy", "plain")
NAMES = ("a", "b")
KEY = "far-key-0123456789"


def generate_command(rng, pm, urls):
    name, other = rng.sample(NAMES, 2)
    url = rng.choice(urls)
    route = {"model": rng.choice(MODELS)}
    if rng.random() < 0.6:
        route |= {"base_url": url} | ({"api_key": KEY} if url == urls[1] else {})
    tunings = [{}, {}, {"temperature": 0.7}, {"max_tokens": 2048}, {"max_turns": 9}]
    tuning = rng.choice([*tunings, {"context": 100_000}, {"timeout": 2000}, {"effort": "low"}])
    preset = rng.choice(["reasoning", "fast", "reasoning-deep"])
    raw = rng.choice(
        [("model.default", "roomy"), ("agent.max_turns", 7), ("delegation.model", "roomy")]
    )
    method, arguments, options = rng.choice(
        [
            ("apply_preset", (preset, name), route | tuning),
            ("apply_preset", (preset, name), {}),
            ("set_route", (name,), route | tuning),
            ("set_delegate", (name,), route | tuning),
            ("set_delegate", (name,), tuning),
            ("set_delegate", (name,), {"to": other} | tuning),
            ("clear_delegate", (name,), {}),
            ("set_config", (name, *raw), {}),
        ]
    )
    return name, (method, arguments, options), lambda: getattr(pm, method)(*arguments, **options)


def get_request_settings(route):
    return route.endpoint_identity, route.body, route.context, route.timeout, route.max_turns


@pytest.mark.parametrize("seed", range(12))
def test_random_commands_are_atomic_idempotent_and_reversible(pm, home, ollama, serve, seed):
    rng = random.Random(seed)
    remote_server = serve(
        *(
            SimulatedModel(name, num_ctx=m.num_ctx, capabilities=m.capabilities)
            for name, m in zip(MODELS, ollama.models.values(), strict=False)
        ),
        key=KEY,
    )
    for name in NAMES:
        home.create_local_profile(name, ollama.url, "roomy", env="TERMINAL_TIMEOUT=180\n")
    start = home.take_snapshot()

    save_count = 0
    for _ in range(8):
        name, description, run = generate_command(rng, pm, (ollama.url, remote_server.url))
        print(description)  # pytest shows this output on failure
        before, parent = home.take_snapshot(), pm.load(name).routes["main"]
        try:
            save_count += run().saved
        except ProfmanError:
            assert home.take_snapshot() == before
            continue
        saved = home.take_snapshot()
        assert (run().changes, home.take_snapshot()) == ([], saved)
        if "delegate" in description[0]:
            assert get_request_settings(pm.load(name).routes["main"]) == get_request_settings(
                parent
            )
        assert pm.check(name).ok

    assert save_count >= 2
    assert KEY not in str(ollama.requests)
    pm.capture(output="fleet.toml")
    drift = pm.apply("fleet.toml", check=True)
    assert (drift.changes, drift.ok) == ([], True)
    with suppress(ProfmanError):
        while pm.undo().saved:
            pass
    assert home.take_snapshot() == start
