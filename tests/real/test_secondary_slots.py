"""Real Hermes uses the fallbacks and auxiliary tasks that profman sets, and no others."""

import socketserver
import threading
from dataclasses import replace

import pytest

from profman.simulator import SimulatedModel, build_error_response
from tests.fake_servers import FakeOpenAiServer
from tests.real.scripts import delegate_once
from tests.support import create_unreachable_url, get_finding_codes, list_chat_requests

KEY = "sk-main-0123456789abcdef"
COMPRESS = """
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv()
from agent.auxiliary_client import call_llm
call_llm(task="compression", messages=[{"role": "user", "content": "private"}])
"""


def request_compression(hermes, pm):
    """Send a request through Hermes's auxiliary client, as its compressor does."""
    return hermes("-c", COMPRESS, program="python", HERMES_HOME=str(pm.load("p").path))


@pytest.mark.parametrize("model", ["spare", "m"])
def test_hermes_sends_fallback_its_configured_key(pm, home, hermes, serve, model):
    broken = serve(
        SimulatedModel("m", script=lambda body: build_error_response(404, "model not found"))
    )
    fallback_server = serve(SimulatedModel("spare"), SimulatedModel("m", num_ctx=65536))
    home.create_local_profile(
        "p", broken.url, "m", env=f"OPENAI_API_KEY={KEY}\n", api_key="${OPENAI_API_KEY}"
    )
    pm.add_fallback("p", model=model, base_url=fallback_server.url)
    fallback_server.requests.clear()
    assert hermes("-p", "p", "-z", "go").returncode == 0
    assert {body["model"] for body in list_chat_requests(fallback_server) if body.get("tools")} == {
        "m" if model == "m" else "spare-ctx64k"
    }
    assert KEY in str(broken.requests) and KEY not in str(fallback_server.requests)


def test_hermes_sends_compression_to_auxiliary_model(pm, home, hermes, serve):
    main, auxiliary_server = serve(SimulatedModel("m")), serve(SimulatedModel("side"))
    home.create_local_profile("p", main.url, "m", env=f"MAIN={KEY}\n", api_key="${MAIN}")
    pm.set_aux(
        "p", model="side", base_url=auxiliary_server.url, api_key="sk-side-0123456789", top_p=0.5
    )
    auxiliary_server.requests.clear()
    assert request_compression(hermes, pm).returncode == 0
    assert [(body["model"], body["top_p"]) for body in list_chat_requests(auxiliary_server)] == [
        ("side-ctx64k", 0.5)
    ]
    assert "sk-side-0123456789" in str(auxiliary_server.requests) and KEY not in str(
        auxiliary_server.requests
    )


@pytest.fixture
def proxy():
    """Start a proxy that forwards nothing. Yield its URL and the list of request lines."""
    request_lines = []

    class RecordingHandler(socketserver.StreamRequestHandler):
        def handle(self):
            request_lines.append(self.rfile.readline().decode())

    with socketserver.TCPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", request_lines
        server.shutdown()


def test_local_only_profile_contacts_no_hosted_provider(offline, home, hermes, proxy):
    url, request_lines = proxy
    home.create_local_profile(
        "p",
        create_unreachable_url(),
        "m",
        env=f"OPENROUTER_API_KEY=sk-or-{KEY}\nHTTPS_PROXY={url}\nNO_PROXY=127.0.0.1\n",
    )
    if hermes.is_legacy:  # Hermes 1.0 looks for other providers only if none was chosen
        request_compression(hermes, offline)
        assert "openrouter.ai" in str(request_lines)
        request_lines.clear()
    offline.set_route("p", local_only=True)
    assert "Connection error" in request_compression(hermes, offline).stderr
    assert not request_lines


def test_non_reasoning_fallback_answers_for_reasoning_model(pm, home, hermes, serve):
    reasoning_server = serve(SimulatedModel("m", num_ctx=65536))
    fallback_server = serve(SimulatedModel("spare", capabilities=("completion", "tools")))
    home.create_local_profile("p", reasoning_server.url, "m")
    pm.apply_preset("reasoning", "p")
    pm.add_fallback("p", model="spare", base_url=fallback_server.url)
    reasoning_server.routes["/v1/chat/completions"] = lambda _: build_error_response(
        404, "model not found"
    )
    assert "PONG" in hermes("-p", "p", "chat", "-Q", "-q", "go").stdout


@pytest.mark.parametrize(
    ("provider", "model", "is_used"),
    [("custom", "f", True), ("ollama", "f", False), ("custom", "m", False), ("spare", "m", True)],
)
def test_check_predicts_whether_hermes_uses_fallback(
    offline, home, hermes, serve, provider, model, is_used
):
    failing = serve(
        make=FakeOpenAiServer,
        routes={"/v1/chat/completions": lambda _: build_error_response(401, "no")},
    )
    fallback_server = serve(SimulatedModel(model, num_ctx=131072), make=FakeOpenAiServer)
    config = {
        "platform_toolsets": {"cli": []},
        "providers": {"spare": {"base_url": fallback_server.url}},
        "fallback_providers": [
            {"provider": provider, "model": model, "base_url": fallback_server.url}
        ],
    }
    home.create_local_profile("p", failing.url, "m", context_length=131072, extra=config)
    hermes("-p", "p", "chat", "-q", "hi", "-Q")
    is_used = is_used or not hermes.is_legacy
    assert bool(list_chat_requests(fallback_server)) == is_used
    assert ("slot-unused" not in get_finding_codes(offline.check("p"))) == is_used


def test_auxiliary_task_with_url_and_key_accepts_unknown_provider(offline, home, hermes, serve):
    server = serve(make=FakeOpenAiServer)
    task = {"provider": "mine", "base_url": server.url, "model": "m", "api_key": "made-up"}
    home.create_local_profile(
        "p", create_unreachable_url(), "main", extra={"auxiliary": {"compression": task}}
    )
    program = (
        "from agent.auxiliary_client import call_llm; "
        "call_llm(task='compression', messages=[{'role': 'user', 'content': 'hi'}])"
    )
    hermes("-c", program, program="python", HERMES_HOME=str(home.get_directory("p")))
    assert len(list_chat_requests(server)) == 1
    assert offline.load("p").routes["auxiliary.compression"].base_url == server.url


def test_hermes_sends_each_fallback_its_own_fields(pm, home, current_hermes, serve):
    main_server = serve(SimulatedModel("m", num_ctx=65536))
    spare_server = serve(
        SimulatedModel("m", num_ctx=65536, script=delegate_once),
        SimulatedModel("helper", num_ctx=65536),
    )
    child_server = serve(SimulatedModel("child", num_ctx=65536))
    home.create_local_profile("p", main_server.url, "m", files={".no-bundled-skills": ""})
    pm = replace(pm, rehearse=False)
    pm.set_route("p", temperature=0.9, top_p=0.9, toolsets="delegation")
    pm.set_delegate("p", model="child", base_url=child_server.url, presence_penalty=1)
    pm.add_fallback("p", model="m", base_url=spare_server.url)
    pm.add_fallback("p", model="m", base_url=spare_server.url, temperature=0.4, max_tokens=3000)
    pm.add_fallback("p", for_="delegate", model="helper", base_url=spare_server.url, top_p=0.5)
    for server in (main_server, child_server):
        server.routes["/v1/chat/completions"] = lambda _: build_error_response(
            404, "model not found"
        )
    spare_server.requests.clear()
    current_hermes("-p", "p", "-z", "go")
    names = ("model", "temperature", "top_p", "max_tokens", "presence_penalty")
    bodies = [body for body in list_chat_requests(spare_server) if body.get("stream")]
    assert {tuple(map(body.get, names)) for body in bodies} == {
        ("m", 0.4, None, 3000, None),
        ("helper", None, 0.5, None, None),
    }
