"""Running the fix command of a server finding clears that finding."""

import shlex

import pytest

from profman.servers import read_rate_probe
from tests import fake_servers
from tests.fake_servers import FakeOpenAiServer
from tests.mock_llamacpp import MockLlamaCpp, Template
from tests.mock_lmstudio import MockLmStudio
from tests.mock_ollama import MockOllama, OllamaModel

STRICT_TEMPLATE = Template(
    ("low", "xhigh"), "Bad reasoning effort {}. Supported values: low, xhigh."
)
UNLISTED_LEVELS_TEMPLATE = Template(("low",), "Unknown reasoning_effort: {}")


@pytest.fixture
def assert_fix_clears_finding(pm, cli):
    def run_fix(code):
        finding = next(f for f in pm.check("p").findings if f.code == code)
        program, *arguments = shlex.split(finding.fix)
        assert program == "profman"
        assert cli(*arguments).code == 0
        result = pm.check("p")
        assert result.ok
        assert code not in [finding.code for finding in result.findings]

    return run_fix


def create_ollama(num_ctx=65536, **options):
    return MockOllama(OllamaModel("m", num_ctx=num_ctx, **options))


def create_ollama_with_effort_levels():
    return create_ollama(thinking_values=["low", "medium", "xhigh"], thinking_default="medium")


def create_rejecting_server(message):
    def reject_effort(body):
        return "" if body.get("reasoning_effort") in (None, "low") else message

    return FakeOpenAiServer(listed={"context_length": 131072}, get_error=reject_effort)


@pytest.mark.parametrize(
    ("code", "create_server", "effort"),
    [
        ("effort-rejected", lambda: MockLlamaCpp(STRICT_TEMPLATE), "high"),
        ("effort-rejected", lambda: MockLlamaCpp(STRICT_TEMPLATE, "forwarding"), "high"),
        ("effort-rejected", lambda: MockLlamaCpp(UNLISTED_LEVELS_TEMPLATE), "high"),
        ("effort-rejected", lambda: create_ollama(capabilities=("completion", "tools")), "high"),
        ("effort-rejected", lambda: create_rejecting_server("reasoning must be low"), "high"),
        ("default-effort-rejected", lambda: MockLlamaCpp(STRICT_TEMPLATE), None),
        (
            "default-effort-rejected",
            lambda: MockLlamaCpp(UNLISTED_LEVELS_TEMPLATE, "forwarding"),
            None,
        ),
        ("default-effort-rejected", lambda: create_rejecting_server("Bad request"), None),
        ("effort-ignored", lambda: MockLlamaCpp(STRICT_TEMPLATE, "b9222"), "low"),
        ("effort-ignored", lambda: MockLlamaCpp(STRICT_TEMPLATE, "b9222"), "high"),
        ("effort-ignored", lambda: MockLlamaCpp(api="b9222"), "none"),
        ("effort-ignored", MockLlamaCpp, "high"),
        ("effort-ignored", create_ollama_with_effort_levels, "high"),
        ("effort-ignored", create_ollama_with_effort_levels, "none"),
        ("window-too-small", lambda: create_ollama(None, architecture="gemma4"), None),
        ("window-too-small", lambda: MockLmStudio({"m": {"context_length": 4096}}), None),
    ],
)
def test_fix_command_clears_main_route_finding(
    home, serve, assert_fix_clears_finding, code, create_server, effort
):
    extra = {"agent": {"reasoning_effort": effort}} if effort else {}
    home.create_local_profile("p", serve(make=create_server).url, "m", extra=extra)
    assert_fix_clears_finding(code)


@pytest.mark.parametrize("slot", ["delegate", "fallback"])
def test_fix_command_clears_rejected_effort_in_secondary_slot(
    home, serve, ollama, assert_fix_clears_finding, slot
):
    section = {
        "model": "m",
        "base_url": serve(STRICT_TEMPLATE, make=MockLlamaCpp).url,
        "api_key": "none",
    }
    extra = {"agent": {"reasoning_effort": "high"}}
    if slot == "delegate":
        extra["delegation"] = section
    else:
        extra["fallback_providers"] = [section | {"provider": "custom"}]
    home.create_local_profile("p", ollama.url, "roomy", extra=extra)
    assert_fix_clears_finding("effort-rejected")


@pytest.mark.parametrize(
    ("create_server", "field"),
    [(create_ollama, {"top_k": 20}), (fake_servers.create_vllm, {"repeat_penalty": 1.1})],
)
def test_fix_command_clears_ignored_field(
    home, serve, assert_fix_clears_finding, create_server, field
):
    url = serve(make=create_server).url
    home.create_local_profile(
        "p", url, "m", extra={"providers": {"own": {"base_url": url, "extra_body": field}}}
    )
    assert_fix_clears_finding("field-ignored")


@pytest.mark.parametrize("code", ["derived-stale", "model-missing"])
def test_fix_command_recreates_stale_or_missing_derived_model(
    pm, home, serve, assert_fix_clears_finding, code
):
    server = serve(OllamaModel("m", architecture="gemma4"), make=MockOllama)
    home.create_local_profile("p", server.url, "m")
    pm.apply_preset("reasoning", "p")
    if code == "derived-stale":
        server.get_model("m").weights = "pulled-again"
    else:
        del server.models["m-ctx64k:latest"]
    assert_fix_clears_finding(code)


def test_fix_command_clears_url_without_v1(home, ollama, assert_fix_clears_finding):
    home.create_local_profile("p", ollama.url.removesuffix("/v1"), "roomy")
    assert_fix_clears_finding("url-invalid")


@pytest.mark.usefixtures("old_hermes")
def test_fix_command_clears_oversized_default_max_tokens(home, serve, assert_fix_clears_finding):
    home.create_local_profile("p", serve(65536, make=fake_servers.create_vllm).url, "m")
    assert_fix_clears_finding("budget-too-large")


def test_fix_command_clears_short_timeout(home, ollama, monkeypatch, assert_fix_clears_finding):
    monkeypatch.setattr(read_rate_probe, "_compute_read_rate", lambda *_: 10)
    home.create_local_profile("p", ollama.url, "roomy")
    assert_fix_clears_finding("wait-too-short")
