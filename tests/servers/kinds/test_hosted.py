"""Tests of `profman.servers.kinds.hosted`."""

import json
from dataclasses import replace

import httpx
import pytest

from profman import Profman
from tests.fake_servers import FakeHostedProviders
from tests.support import assert_rejected, get_finding_codes


def test_create_rejects_retired_model(pm, home):
    def respond_with_retired_model(request):
        body = {"id": "claude-old", "lifecycle": "retired", "data": []}
        return httpx.Response(200, stream=httpx.ByteStream(json.dumps(body).encode()))

    hosted = replace(pm, transport=httpx.MockTransport(respond_with_retired_model))
    with assert_rejected("model-missing", home) as caught:
        hosted.create("p", provider="anthropic", model="claude-old", api_key="sk-ant-made-up")
    assert "retired" in str(caught.value)


@pytest.mark.parametrize(
    ("provider", "model", "key", "expected"),
    [
        ("openrouter", "vendor/big:nitro", "good-key", []),
        ("openrouter", "vendor/big", "wrong-key", ["key-rejected"]),
        ("openrouter", "vendor/bigg", "good-key", ["model-missing"]),
        ("openrouter", "vendor/big", "", ["key-missing"]),
        ("anthropic", "anthropic/claude-big-4.6", "good-key", []),
        ("anthropic", "claude-absent", "good-key", ["model-missing"]),
        ("deepseek", "big", "wrong-key", ["key-rejected"]),
        ("bedrock", "anything", "", []),
    ],
)
def test_check_validates_key_and_model_with_get_requests_only(home, provider, model, key, expected):
    home.create_profile(
        "p",
        {"model": {"default": model, "provider": provider}},
        f"{provider.upper()}_API_KEY={key}",
    )
    vendors = FakeHostedProviders("good-key")
    assert get_finding_codes(Profman(home.path, transport=vendors).check("p")) == expected
    assert all(request.method == "GET" for request in vendors.requests)
