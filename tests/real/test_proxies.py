"""Real Ollama behind real nginx and real LiteLLM."""

import base64
import os
import shutil
import tempfile
from pathlib import Path

import pytest
import trustme
import yaml

from profman.formats import keypath
from profman.hermes.fields import get_supports_reasoning_path
from tests.real.conftest import OFFLINE_ENVIRONMENT, run_server_process
from tests.real.findings import get_speed_independent_codes
from tests.support import assert_rejected, find_free_port, get_finding_text

NGINX = """
user root root; daemon off; master_process off; pid pid; error_log stderr; events {{}}
http {{
  access_log off; client_max_body_size 20m; proxy_buffering off; proxy_read_timeout 30m;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{plain}; listen 127.0.0.1:{tls} ssl;
    ssl_certificate server.pem; ssl_certificate_key server.pem;
    location /ai/ {{ proxy_pass {ollama}/; }}
    location /locked/ {{ auth_basic lab; auth_basic_user_file users; proxy_pass {ollama}/; }}
    location /only/v1/ {{ proxy_pass {ollama}/v1/; }}
    location /host/ {{ proxy_set_header Host ai.example.com; proxy_pass {ollama}/; }}
    location /readonly/ {{ proxy_pass {ollama}/; }}
    location /readonly/api/create {{ deny all; }}
    location /down/ {{ proxy_pass http://127.0.0.1:{dead}/; }}
  }}
}}
"""
MASTER_KEY = "sk-made-up-master-0123456789"


@pytest.fixture(scope="module")
def nginx(stack, ollama_url):
    """Start nginx, and yield its HTTP URL, its HTTPS URL and the path of its CA certificate."""
    directory, authority = Path(tempfile.mkdtemp()), trustme.CA()
    ports = {name: find_free_port() for name in ("plain", "tls", "dead")}
    authority.cert_pem.write_to_path(directory / "authority.pem")
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    certificate.write_to_path(directory / "server.pem")
    (directory / "users").write_text("ada:{PLAIN}made-up\n")
    (directory / "nginx.conf").write_text(
        NGINX.format(ollama=ollama_url.removesuffix("/v1"), **ports)
    )
    plain = f"http://127.0.0.1:{ports['plain']}"
    command = [
        stack / "nginx/bin/nginx",
        "-p",
        directory,
        "-c",
        directory / "nginx.conf",
        "-e",
        "stderr",
    ]
    with run_server_process(command, {"PATH": os.defpath}, f"{plain}/ai/", directory / "log"):
        yield plain, f"https://127.0.0.1:{ports['tls']}", directory / "authority.pem"
    shutil.rmtree(directory)


def create_profile(home, url, model, **keys):
    # The long prompt that measures the context length is sent only if it can be read within the timeout.
    extra = {"platform_toolsets": {"cli": []}, "terminal": {"timeout": 1800}}
    home.create_local_profile("p", url, model, extra=extra, context_length=65536, **keys)


def decline_default_effort(offline, model):
    """LiteLLM passes Hermes's default effort to Ollama, which rejects it for these models."""
    offline.set_config("p", keypath.format_key_path(get_supports_reasoning_path(model)), False)


def test_check_supports_private_ca_and_path_prefix(pm, offline, home, nginx):
    _, tls, authority = nginx
    create_profile(home, f"{tls}/ai/v1", "smol-tools-4k")
    assert get_speed_independent_codes(pm.check("p")) == ["certificate-untrusted"]
    offline.set_config("p", "SSL_CERT_FILE", str(authority))
    assert get_speed_independent_codes(pm.check("p", fix=True)) == []
    assert pm.load("p").routes["main"].model == "smol-tools-4k-ctx64k"


def test_check_suggests_https_for_tls_port(pm, home, nginx):
    create_profile(home, nginx[1].replace("https", "http") + "/ai/v1", "smol-tools")
    assert f"Use {nginx[1]}/ai/v1" in get_finding_text(pm.check("p"), "url-invalid")


def test_suggested_basic_auth_header_authenticates(pm, home, nginx, hermes):
    create_profile(home, f"{nginx[0]}/locked/v1", "smol-tools", max_tokens=256)
    assert "model.default_headers.Authorization" in get_finding_text(pm.check("p"), "key-rejected")
    header = "Basic " + base64.b64encode(b"ada:made-up").decode()
    assert (
        "answers" in pm.set_config("p", "model.default_headers.Authorization", header).verified[0]
    )
    assert "Paris" in hermes("-p", "p", "-z", "What is the capital of France?").stdout


@pytest.fixture
def short_test_prompt(monkeypatch):
    """A prompt that fits is read in full, which takes minutes at its default size."""
    monkeypatch.setattr("profman.servers.context_probe._MIN_PROMPT_TOKENS", 300)


@pytest.mark.parametrize(
    ("model", "code", "expected"),
    [
        ("smol-tools-4k", "window-too-small", "a context length of 4,096 tokens"),
        ("smol-tools:latest", "window-unknown", "tokens was not truncated"),
    ],
)
def test_check_probes_context_length_through_v1_only_proxy(
    pm, home, nginx, short_test_prompt, model, code, expected
):
    create_profile(home, f"{nginx[0]}/only/v1", model)
    # Hermes cannot ask whether the model thinks, so it sends its default effort.
    assert set(get_speed_independent_codes(result := pm.check("p"))) == {
        code,
        "default-effort-rejected",
    }
    assert expected in get_finding_text(result, code)


def test_check_attributes_rejection_to_host_header(pm, home, nginx):
    create_profile(home, f"{nginx[0]}/host/v1", "smol-tools")
    assert "Host" in get_finding_text(pm.check("p"), "request-forbidden")


def test_create_reports_proxy_that_forbids_model_creation(pm, home, nginx):
    with assert_rejected("request-forbidden", home) as caught:
        url = f"{nginx[0]}/readonly/v1"
        pm.create("p", runtime="standalone", model="smol-tools-4k", base_url=url, context=12288)
    assert "OLLAMA_CONTEXT_LENGTH=12288" in get_finding_text(caught.value, "request-forbidden")
    assert get_speed_independent_codes(caught.value) == ["request-forbidden"]


def test_check_exits_3_when_proxy_upstream_is_down(cli, home, nginx):
    create_profile(home, f"{nginx[0]}/down/v1", "smol-tools")
    assert cli("check", "p").code == 3


@pytest.fixture(scope="module")
def litellm(stack, ollama_url, tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("litellm"), find_free_port()
    backends = {"good": "smol-tools", "small": "smol-tools-4k", "notools": "smol-notools"}
    backends |= {"gone": "not-pulled", "ollama_chat/*": "*"}
    api_base = ollama_url.removesuffix("/v1")
    config = {
        "model_list": [
            {
                "model_name": name,
                "litellm_params": {"model": f"ollama_chat/{model}", "api_base": api_base},
            }
            for name, model in backends.items()
        ],
        "router_settings": {"model_group_alias": {"nick": {"model": "good", "hidden": True}}},
        "general_settings": {"master_key": MASTER_KEY},
    }
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    command = [stack / "litellm/bin/litellm", "--config", directory / "config.yaml"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}"
    with run_server_process(
        command,
        OFFLINE_ENVIRONMENT | {"HOME": str(directory)},
        f"{url}/health/liveliness",
        directory / "log",
    ):
        yield f"{url}/v1"


@pytest.mark.parametrize(
    ("model", "errors"),
    [
        ("gone", ["model-missing"]),
        ("notools", ["tools-refused"]),
        ("small", ["window-too-small"]),
        ("ollama_chat/smol-tools-4k", ["window-too-small"]),
        ("good", []),
    ],
)
def test_check_reports_ollama_errors_through_litellm(
    pm, offline, home, litellm, request, model, errors
):
    if not errors:
        request.getfixturevalue("short_test_prompt")
    create_profile(home, litellm, model, env=f"K={MASTER_KEY}", api_key="${K}")
    decline_default_effort(offline, model)
    result = pm.check("p")
    assert get_speed_independent_codes(result, "error") == errors
    assert errors or "accepts a prompt of" in result.verified[0]


def test_check_accepts_hidden_litellm_alias(pm, offline, home, litellm):
    create_profile(home, litellm, "nick", env=f"K={MASTER_KEY}", api_key="${K}")
    decline_default_effort(offline, "nick")
    assert "may still accept" in get_finding_text(result := pm.check("p"), "model-missing")
    assert get_speed_independent_codes(result, "error") == []
    assert "Paris" in pm.ask("p", "What is the capital of France?").answer


def test_check_reports_wrong_litellm_key(pm, home, litellm):
    create_profile(home, litellm, "good", env="K=sk-wrong-0123456789", api_key="${K}")
    assert get_speed_independent_codes(pm.check("p")) == ["key-rejected"]
