"""Checks, presets and `ask` against a real llama-server."""

import json
import os
import shutil
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from profman.hermes import llamacpp
from tests.real.conftest import REAL_TESTS_DIRECTORY
from tests.real.findings import get_speed_independent_codes
from tests.support import get_finding_text

THINKING_FLAGS = ("--chat-template-file", str(REAL_TESTS_DIRECTORY / "think.jinja"))
LARGE_CONTEXT_FLAGS = ("-c", "65536", "-np", "1")
QUESTION = "What is the capital of France?"
EFFORT_PREFIX = """{%- set effort = reasoning_effort | default('medium') -%}
{%- if effort not in ['low', 'medium', 'xhigh'] -%}
{{- raise_exception('Bad reasoning effort ' ~ effort ~ '. Supported: low, medium, xhigh.') -}}
{%- endif -%}
Effort: {{ effort }}
"""


def build_max_tokens_config(url, max_tokens):
    return {"providers": {"limit": {"base_url": url, "extra_body": {"max_tokens": max_tokens}}}}


def create_and_check_profile(pm, home, url, model="smol", **keys):
    home.create_local_profile(
        "p", url, model, context_length=65536, extra=build_max_tokens_config(url, 128), **keys
    )
    return pm.check("p")


def test_check_rejects_context_length_split_across_slots(pm, home, llama_server):
    result = create_and_check_profile(
        pm, home, llama_server("-c", "65536", "-np", "4", *THINKING_FLAGS)
    )
    assert get_speed_independent_codes(result) == ["window-too-small"]
    assert "16,384" in get_finding_text(result, "window-too-small") and "-np 1" in get_finding_text(
        result, "window-too-small"
    )


@pytest.mark.usefixtures("old_hermes")
def test_check_validates_key_when_model_list_is_public(pm, home, llama_server):
    url = llama_server(*LARGE_CONTEXT_FLAGS, *THINKING_FLAGS, "--api-key", "made-up-key")
    assert get_speed_independent_codes(create_and_check_profile(pm, home, url)) == ["key-rejected"]
    result = create_and_check_profile(
        pm, home, url, "any-name", api_key="${KEY}", env="KEY=made-up-key"
    )
    assert (get_speed_independent_codes(result), get_speed_independent_codes(result, "note")) == (
        [],
        ["model-name-ignored"],
    )


def test_check_reports_template_that_drops_tools(pm, home, llama_server):
    assert get_speed_independent_codes(
        create_and_check_profile(pm, home, llama_server(*LARGE_CONTEXT_FLAGS))
    ) == ["tools-dropped"]


def test_check_exits_3_while_model_loads(cli, home, llama_server, tmp_path):
    # A FIFO without a writer blocks the model load indefinitely.
    os.mkfifo(tmp_path / "slow.gguf")
    home.create_local_profile(
        "p", llama_server(ready=(503,), model=("-m", str(tmp_path / "slow.gguf"))), "smol"
    )
    outcome = cli("check", "p")
    assert (outcome.code, "still loading" in outcome.out) == (3, True)


def test_check_validates_model_and_context_length_in_router_mode(
    pm, home, llama_server, weights, tmp_path
):
    (tmp_path / "models").mkdir()
    shutil.copy(weights, tmp_path / "models/smol.gguf")
    url = llama_server(
        "-c", "2048", *THINKING_FLAGS, model=("--models-dir", str(tmp_path / "models"))
    )
    assert get_speed_independent_codes(create_and_check_profile(pm, home, url, "Smol")) == [
        "model-missing"
    ]
    assert "2,048" in get_finding_text(create_and_check_profile(pm, home, url), "window-too-small")
    shutil.rmtree(tmp_path / "models")


def test_router_context_length_is_verified_after_load(pm, home, llama_server, weights, tmp_path):
    preset = tmp_path / "models.ini"
    preset.write_text(f"[smol]\nmodel = {weights}\nctx-size = 65536\nparallel = 1\n")
    cap = ("--override-kv", "llama.context_length=int:8192")
    url = llama_server(*cap, *THINKING_FLAGS, model=("--models-preset", str(preset)))
    assert "8,192" in get_finding_text(create_and_check_profile(pm, home, url), "model-too-small")


def test_effort_is_passed_to_template_that_lists_its_levels(pm, home, llama_server, tmp_path):
    template = tmp_path / "effort.jinja"
    template.write_text(EFFORT_PREFIX + (REAL_TESTS_DIRECTORY / "think.jinja").read_text())
    url = llama_server(*LARGE_CONTEXT_FLAGS, "--chat-template-file", str(template))
    home.create_local_profile("p", url, "smol", extra=build_max_tokens_config(url, 128))

    def render_prompt():
        body = pm.load("p").routes["main"].body
        request = {"messages": [{"role": "user", "content": QUESTION}], **body}
        return httpx.post(url.removesuffix("/v1") + "/apply-template", json=request).text

    assert get_speed_independent_codes(pm.apply_preset("reasoning-deep", "p")) == []
    assert "Effort: xhigh" in render_prompt()
    assert get_speed_independent_codes(pm.set_route("p", effort="low")) == []
    assert "Effort: low" in render_prompt()


@pytest.mark.parametrize("form", ["deepseek", "none"])
def test_ask_separates_thinking_in_both_reasoning_formats(pm, home, llama_server, form):
    url = llama_server(*LARGE_CONTEXT_FLAGS, *THINKING_FLAGS, "--reasoning-format", form)
    assert get_speed_independent_codes(create_and_check_profile(pm, home, url)) == (
        [] if form == "deepseek" else ["think-tags"]
    )
    answer = pm.ask("p", QUESTION)
    assert (answer.status, answer.answer, answer.thinking) == (
        "completed",
        "Paris",
        "I should answer briefly.",
    )

    home.create_local_profile("p", url, "smol", extra=build_max_tokens_config(url, 2))
    truncated_answer = pm.ask("p", QUESTION)
    assert (truncated_answer.status, truncated_answer.answer, truncated_answer.turns) == (
        "ended_early",
        "",
        2,
    )

    pm.apply_preset("fast", "p", max_tokens=128)
    fast_answer = pm.ask("p", QUESTION)
    assert (fast_answer.status, fast_answer.thinking) == ("completed", "")


def test_ask_distinguishes_full_context_from_max_tokens(pm, home, llama_server):
    url = llama_server("-c", "256", "-np", "1", "--ignore-eos")
    home.create_local_profile("p", url, "smol", extra=build_max_tokens_config(url, 1000))
    assert pm.ask("p", "word " * 400).status == "overflow"
    overflowing_answer = pm.ask("p", "word " * 200 + "Now write a very long story.")
    assert (
        overflowing_answer.status,
        get_speed_independent_codes(overflowing_answer),
        overflowing_answer.turns,
    ) == ("truncated", ["window-full"], 1)


@pytest.mark.parametrize("is_managed", [False, True])
def test_hermes_uses_tuned_llamacpp_route(pm, home, current_hermes, llama_server, is_managed):
    key_flags = ("--api-key", "made-up-key") if is_managed else ()
    url = llama_server(*LARGE_CONTEXT_FLAGS, *THINKING_FLAGS, *key_flags)
    port = urlsplit(url).port
    config = {"model": {"default": "smol", "provider": "llamacpp"}}
    if is_managed:
        write_server_record(home, url, "made-up-key")
    else:
        config["local_runtime"] = {"detect_ports": [port]}
    home.create_profile("p", config)
    result = pm.apply_preset("reasoning", "p", toolsets="none", max_tokens=128)
    assert "serves 65,536 tokens, receives tools, answers" in result.verified[0]
    assert pm.ask("p", QUESTION).answer == "Paris"

    assert "Paris" in current_hermes("-p", "p", "-z", QUESTION).stdout
    headers = {"Authorization": "Bearer made-up-key"}
    (slot,) = httpx.get(url.removesuffix("/v1") + "/slots", headers=headers).json()
    assert slot["params"]["temperature"] == pytest.approx(0.2)


def write_server_record(home, url, api_key):
    """Record the test's llama-server as Hermes records the one that it manages."""
    owner = psutil.Process()
    (server,) = (child for child in owner.children() if child.name() == "llama-server")
    record = {
        "base_url": url,
        "api_key": api_key,
        "pid": server.pid,
        "create_time": server.create_time(),
        "executable": server.exe(),
        "owner_pid": owner.pid,
        "owner_create_time": owner.create_time(),
    }
    home.create_profile("default", files={llamacpp.STATE_FILE: json.dumps(record)})
