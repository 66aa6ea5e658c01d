"""A model that returns a fixed sequence of turns, for tests of `ask`."""

from profman.simulator import SimulatedModel, SimulatedOutput, Simulator

MAX_TOKENS_TURN = SimulatedOutput("", "Hmm", finish_reason="length", completion_tokens=100)


def serve_scripted_model(home, serve, *turns, make=Simulator, **extra):
    """Create profile `p` on a model that returns `turns` in order and then repeats the last."""
    queue = list(turns)

    def get_next_turn(body):
        if body.get("max_tokens") == 1:
            return SimulatedOutput()
        return queue.pop(0) if len(queue) > 1 else queue[0]

    server = serve(SimulatedModel("m", num_ctx=8192, script=get_next_turn), make=make)
    files = {"SOUL.md": "Be brief.", "profman.toml": 'runtime = "standalone"'}
    home.create_local_profile("p", server.url, "m", max_tokens=100, files=files, extra=extra)
    return server
