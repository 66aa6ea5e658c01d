"""Tests of `profman.servers.client`."""

import itertools
import re
import socket
import threading
import time
import tracemalloc
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from profman.servers import client
from profman.simulator import Response, SimulatedModel, build_error_response, build_stream_response
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.support import find_free_port, get_finding_codes

KEY = "made-up-key-123"
PATHS = ["/v1/models", "/v1/chat/completions"]


@pytest.fixture(autouse=True)
def _shorten_timeouts(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUTS", client.Timeouts(response_headers=1, response_body=1.5))


def repeat_slowly(chunk):
    for _ in range(600):
        time.sleep(0.05)
        yield chunk


def create_delta_event(**fields):
    return {"choices": [{"delta": fields}]}


@pytest.fixture
def check_with_handler(pm, home, serve):
    def run_check(path, handler):
        server = serve(make=FakeOpenAiServer, routes={path: handler})
        home.create_local_profile(
            "p", server.url, "m", env=f"K={KEY}", api_key="${K}", context_length=65536
        )
        result = replace(pm, wait=1).check("p")
        assert KEY not in str(result)
        return result

    return run_check


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (lambda _: time.sleep(30), {"server-unreachable", "model-silent"}),
        (lambda _: Response(repeat_slowly(b" ")), {"server-unreachable", "model-silent"}),
        (create_static_handler("<html>Welcome</html>"), {"server-invalid"}),
        (create_static_handler({"data": 5, "choices": "x"}), {"server-invalid"}),
        (create_static_handler("[" * 100_000), {"server-invalid"}),
        (lambda _: Response(iter([b"{"]), headers={"Content-Length": "99"}), {"server-invalid"}),
        (lambda _: build_error_response(429, "slow down"), {"server-busy"}),
        (create_static_handler("<html>Bad gateway</html>", 502), {"server-unreachable"}),
        (create_static_handler({"error": {"message": "upstream \x1b[2J died"}}), {"server-error"}),
        (lambda _: build_error_response(401, f"Received {KEY}, which is wrong"), {"key-rejected"}),
        (lambda r: Response("", 307, {"Location": r.path}), {"server-redirect"}),
    ],
    ids=[
        "hangs",
        "slow-body",
        "html",
        "wrong-schema",
        "nested",
        "truncated-body",
        "429",
        "502",
        "inside-200",
        "echoes-key",
        "redirect-loop",
    ],
)
def test_check_reports_one_error_for_invalid_response(check_with_handler, path, handler, expected):
    (code,) = get_finding_codes(check_with_handler(path, handler), "error")
    assert code in expected


@pytest.mark.parametrize(
    ("events", "code"),
    [
        (lambda: [create_delta_event(reasoning="Hm")], "server-invalid"),
        (
            lambda: [create_delta_event(content="PO"), {"error": {"message": "out of memory"}}],
            "out-of-memory",
        ),
        (lambda: ["{broken"], "server-invalid"),
        (lambda: repeat_slowly(create_delta_event()), "model-silent"),
        (lambda: repeat_slowly(create_delta_event(reasoning="hm ")), "not-checked"),
    ],
    ids=["closes", "error event", "not JSON", "keep-alives only", "endless thinking"],
)
def test_check_reports_invalid_event_stream(check_with_handler, events, code):
    assert get_finding_codes(
        check_with_handler(PATHS[1], lambda _: build_stream_response(events()))
    ) == [code]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_check_aborts_oversized_body_with_bounded_memory(check_with_handler, path, content_type):
    chunks = itertools.repeat(b"x" * 2**20, 2000)
    tracemalloc.start()
    try:
        result = check_with_handler(
            path, lambda _: Response(chunks, headers={"Content-Type": content_type})
        )
        assert tracemalloc.get_traced_memory()[1] < 80 * 2**20
    finally:
        tracemalloc.stop()
    assert not result.ok and next(chunks, None)


@pytest.mark.parametrize("path", PATHS)
def test_check_does_not_follow_redirect_to_other_origin(check_with_handler, serve, path):
    other_server = serve(SimulatedModel("m"))
    target = other_server.url.removesuffix("/v1") + path
    assert get_finding_codes(
        check_with_handler(path, lambda _: Response("", 307, {"Location": target}))
    ) == ["server-redirect"]
    assert other_server.requests == []


def test_check_times_out_on_slow_response_headers(cli, home):
    all_bytes_sent = threading.Event()
    with socket.create_server(("127.0.0.1", find_free_port())) as listener:

        def send_headers_slowly():
            with listener.accept()[0] as connection, suppress(ConnectionError):
                for chunk in itertools.chain([b"HTTP/1.1 200 OK\r\nX: "], repeat_slowly(b"x")):
                    connection.send(chunk)
                all_bytes_sent.set()

        threading.Thread(target=send_headers_slowly, daemon=True).start()
        home.create_local_profile("p", f"http://127.0.0.1:{listener.getsockname()[1]}/v1", "m")
        assert cli("check", "p").code == 3
        assert not all_bytes_sent.is_set()


def test_check_escapes_control_characters_in_server_message(cli, home, serve):
    server = serve(
        make=FakeOpenAiServer,
        routes={PATHS[0]: lambda _: build_error_response(500, "\x1b]0;x\x07[bold]oops")},
    )
    home.create_local_profile("p", server.url, "m")
    assert r"\x1b]0;x\x07[bold]oops" in cli("check", "p").out


def test_send_request_logs_url_and_status_without_credentials(serve, caplog):
    server = serve(SimulatedModel("m"))
    endpoint = client.ApiEndpoint(server.url, (("X-Api-Key", KEY),))
    url = server.url.replace("//", "//user:password@") + f"/models?key={KEY}"
    with caplog.at_level("DEBUG", logger="profman"), closing(client.Client()) as http_client:
        http_client.send_request(endpoint, url)
    (message,) = caplog.messages
    assert re.fullmatch(rf"GET {server.url}/models -> 200 \([\d.]+ s\)", message)


def test_send_request_does_not_reuse_connection_that_server_is_about_to_close():
    response = b"HTTP/1.1 200 OK\r\nKeep-Alive: timeout=5\r\nContent-Length: 2\r\n\r\n{}"
    with socket.create_server(("127.0.0.1", find_free_port())) as listener:

        def answer_once_per_connection():
            for _ in range(2):
                with listener.accept()[0] as connection:
                    connection.recv(65536)
                    connection.sendall(response)
                    connection.recv(65536)  # closes when a second request arrives

        threading.Thread(target=answer_once_per_connection, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        with closing(client.Client()) as http:
            statuses = [http.send_request(client.ApiEndpoint(url), url).status for _ in range(2)]
    assert statuses == [200, 200]
