"""Sampling values reach real Hermes's requests, and change what real servers write."""

import pytest

from tests.support import list_chat_requests

VALUES = {
    "temperature": 0.7,
    "top_p": 0.8,
    "top_k": 20,
    "min_p": 0.05,
    "presence_penalty": 1.5,
    "frequency_penalty": 0.5,
    "repeat_penalty": 1.1,
}


def test_hermes_sends_each_sampling_value(pm, liam, hermes, ollama):
    pm.set_route("liam", toolsets="none", **VALUES)
    ollama.requests.clear()
    hermes("-p", "liam", "chat", "-Q", "-q", "go")
    assert VALUES.items() <= list_chat_requests(ollama)[0].items()


@pytest.mark.parametrize("kind", ["ollama", "llama.cpp"])
def test_top_k_changes_server_output(pm, ollama_url, llama_server, kind):
    url = ollama_url if kind == "ollama" else llama_server("-c", "2048")
    route = {"model": "smol-tools-4k" if kind == "ollama" else "smol", "base_url": url}
    pm.create("p", runtime="standalone", context=2048, max_tokens=12, temperature=2, **route)

    def sample_stories(top_k):
        pm.set_route("p", top_k=top_k, top_p=1, min_p=0)
        return {pm.ask("p", "Tell me a story.").answer for _ in range(4)}

    assert len(sample_stories(top_k=100)) > 1
    assert len(sample_stories(top_k=1)) == 1
