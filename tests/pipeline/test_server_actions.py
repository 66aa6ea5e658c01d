"""Tests of `profman.pipeline.server_actions`."""

import signal
import threading

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.support import assert_rejected, get_finding_text, posix_only, spawn_profman


def test_derived_model_is_reused_but_never_overwritten(pm, home, liam, ollama):
    unrelated_model = ollama.models["thinker:30b-ctx64k"] = SimulatedModel(
        "thinker:30b-ctx64k", num_ctx=65536, weights="other"
    )
    assert pm.set_route("liam", model="thinker:30b").models == ["thinker:30b-ctx64k-2"]
    assert pm.create("nemo", runtime="hermes", model="thinker:30b").models == []
    assert home.read_config("nemo")["model"]["default"] == "thinker:30b-ctx64k-2"
    assert ollama.models["thinker:30b-ctx64k"] is unrelated_model
    assert pm.apply_preset("reasoning", "nemo", runtime="standalone").models == [
        "thinker:30b-ctx8k"
    ]
    assert "profman models prune" in get_finding_text(pm.undo(), "model-derived")


def test_derived_model_is_removed_if_change_is_rejected(pm, home, liam, ollama):
    ollama.models["thinker:30b"].renders_tools = False
    with assert_rejected("tools-dropped", home):
        pm.apply_preset("reasoning", "liam", model="thinker:30b")
    assert "thinker:30b-ctx64k" not in ollama.models


@posix_only
def test_sighup_during_save_removes_derived_model(liam, ollama, interruptible):
    waiting, finished = threading.Event(), threading.Event()

    def block_derived_model(request):
        if request["model"].endswith("ctx64k"):
            waiting.set()
            finished.wait(30)
        return SimulatedOutput()

    ollama.models["thinker:30b"].script = block_derived_model
    process = spawn_profman("route", "set", "liam", "--model", "thinker:30b")
    assert waiting.wait(30)
    assert "thinker:30b-ctx64k" in ollama.models
    process.send_signal(signal.SIGHUP)
    process.communicate()
    finished.set()
    assert "thinker:30b-ctx64k" not in ollama.models
