"""Write and apply fleet files."""

from pathlib import Path

from profman.simulator import SimulatedModel

LARGE_FLEET = """\
[defaults]
runtime = "hermes"
preset = "reasoning"
model = "thinker:30b"
config = { display.skin = "dark" }

[profiles.front]
model = "plain"
preset = "fast"
persona = "router"
delegate_to = "p1"

[profiles.copy]
clone_from = "p0"
persona_text = "Be \\"brief\\".\\nAlways."
config = { platform_toolsets.cli = ["file"] }
""" + "".join(f"\n[profiles.p{n}]\n" for n in range(48))
SECONDARY_SLOTS_FLEET = """\
[defaults]
runtime = "hermes"
preset = "reasoning"
model = "thinker:30b"
variables = ["SEARCH_API_KEY"]

[profiles.desk]
description = "Answers: quickly"
toolsets = "lean"
local_only = true
fallbacks = ["plain", { model = "thinker:30b", base_url = "SECOND", api_key_env = "LAB", context = "128k" }]
aux = [{ model = "roomy" }, { tasks = ["compression"], model = "thinker:30b", top_k = 5 }]
"""


def write_fleet(text):
    Path("fleet.toml").write_text(text, encoding="utf-8")
    return "fleet.toml"


def apply_sample_fleet(pm, ollama, serve, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", "search-key")
    monkeypatch.setenv("LAB", "lab-key")
    text = SECONDARY_SLOTS_FLEET.replace("SECOND", serve(SimulatedModel("thinker:30b")).url)
    pm.apply(write_fleet(text))
    return text
