"""Tests of `profman.servers.kinds.ollama_model`."""

import json

import pytest

from tests.fake_servers import create_static_handler
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import OllamaModel
from tests.support import RECORDINGS, get_finding_codes, get_finding_text, list_chat_requests


def test_num_ctx_is_parsed_in_exponent_notation(pm, home, serve):
    server = start_ollama(home, serve, OllamaModel("m", max_context_length=2**20, num_ctx=2**20))
    assert [row.served for row in pm.models(server.url).models] == [2**20]


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"architecture": "clip"}, "projector"),
        ({"capabilities": ("decision", "vision")}, "decision model"),
        ({"capabilities": ("speech",)}, "speech model"),
    ],
)
def test_ollama_non_chat_model_is_not_loaded(pm, home, serve, options, kind):
    server = start_ollama(home, serve, OllamaModel("m", **options))
    assert kind in get_finding_text(pm.check("p"), "model-embedding")
    assert list_chat_requests(server) == []


def test_preset_derives_no_model_from_safetensors_model(pm, liam, ollama):
    show_response = json.loads((RECORDINGS / "ollama-show-mlxish.json").read_text())
    ollama.routes["/api/show"] = create_static_handler(
        show_response | {"capabilities": ["completion", "tools"]}
    )
    for _ in range(2):
        assert pm.apply_preset("reasoning", "liam", model="thinker:30b").models == []
    assert get_finding_codes(pm.check("liam")) == []
