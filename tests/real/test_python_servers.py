"""Real llama-cpp-python and mlx-lm."""

import json
import shutil
from contextlib import ExitStack

import pytest

from tests.real.conftest import OFFLINE_ENVIRONMENT, run_server_process
from tests.real.findings import get_speed_independent_codes
from tests.support import assert_rejected, find_free_port, get_finding_text

TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool | tojson }}\n{% endfor %}{% if tools %}<tool_call>{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)


@pytest.fixture
def start_server(tmp_path):
    (tmp_path / ".cache/huggingface/hub").mkdir(parents=True)
    with ExitStack() as servers:

        def start_process(*command):
            port = find_free_port()
            url, env = f"http://127.0.0.1:{port}/v1", OFFLINE_ENVIRONMENT | {"HOME": str(tmp_path)}
            command = [*command, "--host", "127.0.0.1", "--port", str(port)]
            servers.enter_context(
                run_server_process(command, env, f"{url}/models", tmp_path / "log")
            )
            return url

        yield start_process


def test_create_rejects_llama_cpp_python_with_default_flags(pm, home, stack, weights, start_server):
    python = stack / "llama-cpp-python/bin/python"
    url = start_server(python, "-m", "llama_cpp.server", "--model", weights, "--n_threads", "1")
    with assert_rejected("window-too-small", home) as caught:
        pm.create("p", runtime="hermes", preset="reasoning", model="smol", base_url=url)
    assert "2,048 tokens" in get_finding_text(caught.value, "window-too-small")
    assert "--n_ctx 65536" in get_finding_text(caught.value, "window-too-small")
    assert "tools-dropped" in get_speed_independent_codes(caught.value)


def test_create_and_ask_succeed_on_mlx_lm(pm, home, stack, start_server, tmp_path):
    directory = shutil.copytree(stack / "weights", tmp_path / "weights")
    settings = json.loads((directory / "tokenizer_config.json").read_text())
    (directory / "tokenizer_config.json").write_text(
        json.dumps(settings | {"chat_template": TEMPLATE})
    )
    url = start_server(stack / "mlx/bin/mlx_lm.server", "--model", directory)

    result = pm.create(
        "p", runtime="hermes", model="default_model", base_url=url, context=65536, max_tokens=16
    )
    assert "receives tools, answers" in result.verified[0]
    assert "mlx-lm sets no context length" in get_finding_text(result, "not-checked")
    assert pm.ask("p", "Say hello.").answer
    with assert_rejected("model-missing", home):
        pm.set_route("p", model="someone/else")
    assert "snapshot" not in (tmp_path / "log").read_text(), (
        "mlx-lm must not try to download the model"
    )
