"""Real Hermes, Ollama and llama.cpp, installed by `.ci/run` and started here."""

import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from profman.simulator import Response, Simulator
from tests.real.hermes import Hermes, stop_processes
from tests.support import Home, find_free_port

REAL_TESTS_DIRECTORY = Path(__file__).parent
OFFLINE_ENVIRONMENT = {
    "PATH": os.defpath,
    "OMP_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
HERMES_ENVIRONMENT_OVERRIDE = os.environ.get("PROFMAN_TEST_HERMES")
_STARTUP_TIMEOUT_SECONDS = 120


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Under pytest, Hermes 1.0 opens its database only in a root other than `~/.hermes`."""
    home = Home(tmp_path / "user/root")
    monkeypatch.setenv("HERMES_HOME", str(home.path))
    return home


@pytest.fixture(scope="session")
def stack():
    directory = os.environ.get("PROFMAN_TEST_STACK")
    routes = Path("/proc/net/route")
    reason = ""
    if not directory:
        reason = "needs real Hermes, Ollama and llama.cpp: run .ci/run"
    elif not routes.exists() or routes.read_text().splitlines()[1:]:
        reason = "Hermes and Ollama contact the internet, so they need a loopback-only network namespace: run .ci/run"
    if reason and os.environ.get("PROFMAN_TEST_NO_SKIP"):
        pytest.fail(reason)
    if reason:
        pytest.skip(reason)
    return Path(directory)


@contextmanager
def run_server_process(command, env, ready_url, log, ready=(200,)):
    """Run `command` during the block, which starts once `ready_url` returns a `ready` status."""
    with open(log, "wb") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
        with httpx.Client(verify=False) as client:
            while True:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                try:
                    if client.get(ready_url).status_code in ready:
                        break
                except httpx.TransportError:
                    pass
                time.sleep(0.02)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def run_ollama(stack, scratch, *setup, **options):
    """Start Ollama with default settings, run `setup` to create its models, and yield its URL."""
    host = f"127.0.0.1:{find_free_port()}"
    program = stack / "ollama/bin/ollama"
    env = {
        "HOME": str(scratch),
        "PATH": os.defpath,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_HOST": host,
        "OLLAMA": str(program),
    }
    with run_server_process([program, "serve"], env, f"http://{host}", scratch / "log"):
        subprocess.run(setup, env=env, check=True, capture_output=True, **options)
        yield f"http://{host}/v1"
    shutil.rmtree(scratch)


def run_ollama_with_reasoning_model(stack, scratch):
    """Return a context manager for Ollama with the reasoning model SmolLM3-3B as `smollm3`."""
    (scratch / "smollm3-q4.gguf").symlink_to(stack / "reasoner/smollm3-q4.gguf")
    shutil.copy(REAL_TESTS_DIRECTORY / "smollm3.Modelfile", scratch / "Modelfile")
    return run_ollama(stack, scratch, stack / "ollama/bin/ollama", "create", "smollm3", cwd=scratch)


@pytest.fixture(scope="session")
def ollama_url(stack, tmp_path_factory):
    """Ollama with the twelve test models."""
    setup = "bash", REAL_TESTS_DIRECTORY / "make-models.sh", stack / "weights"
    with run_ollama(stack, tmp_path_factory.mktemp("ollama"), *setup) as url:
        yield url


def call_ollama_api(url, path, body=None):
    """Send a request to `path` of Ollama's native API, and return the parsed JSON."""
    root = url.removesuffix("/v1")
    return httpx.request("POST" if body else "GET", root + path, json=body, timeout=120).json()


@pytest.fixture(scope="session")
def weights(ollama_url):
    return re.search(
        r"^FROM (.+)",
        call_ollama_api(ollama_url, "/api/show", {"model": "smol-long"})["modelfile"],
        re.M,
    )[1]


@pytest.fixture
def llama_server(stack, weights, tmp_path):
    with ExitStack() as servers:

        def start_server(*flags, ready=(200,), model=("-m", weights, "-a", "smol")):
            port = find_free_port()
            command = [
                stack / "llama.cpp/bin/llama-server",
                *model,
                "-t",
                "1",
                "--top-k",
                "1",
                "--offline",
                "--port",
                str(port),
                *flags,
            ]
            url = f"http://127.0.0.1:{port}"
            servers.enter_context(
                run_server_process(
                    command,
                    {"HOME": str(tmp_path)},
                    f"{url}/health",
                    tmp_path / f"llama-{port}.log",
                    ready,
                )
            )
            return f"{url}/v1"

        yield start_server


@pytest.fixture
def install(stack, home, monkeypatch):
    """Return a function that puts a Hermes environment on the PATH, where profman finds it."""

    def put_on_path(environment):
        monkeypatch.setenv("PATH", os.pathsep.join([str(stack / environment / "bin"), os.defpath]))
        return Hermes(stack / environment, home)

    yield put_on_path
    stop_processes(home)


@pytest.fixture
def hermes(install):
    """The Hermes in PROFMAN_TEST_HERMES, or else 0.19."""
    return install(HERMES_ENVIRONMENT_OVERRIDE or "hermes")


@pytest.fixture
def legacy_hermes(install):
    """Hermes 0.19, for a test of behaviour that only this version has."""
    return install("hermes")


@pytest.fixture
def current_hermes(install):
    """Hermes 1.0 or later, which no registry has, so PROFMAN_TEST_HERMES must name it."""
    if not HERMES_ENVIRONMENT_OVERRIDE:
        pytest.skip("needs Hermes 1.0: set PROFMAN_TEST_HERMES to its Python environment")
    return install(HERMES_ENVIRONMENT_OVERRIDE)


@pytest.fixture
def delegation_plugin():
    """The directory of the plugin `advanced-delegation`, which no registry has."""
    directory = os.environ.get("PROFMAN_TEST_DELEGATION_PLUGIN")
    if not directory:
        pytest.skip(
            "needs the plugin advanced-delegation: set PROFMAN_TEST_DELEGATION_PLUGIN to its directory"
        )
    return Path(directory)


class RecordingProxy(Simulator):
    """A proxy that records each request and forwards it to the real server `upstream`."""

    def __init__(self, upstream):
        super().__init__()
        self.upstream = upstream.removesuffix("/v1")

    def handle_request(self, request):
        self.requests.append(request)
        sent = httpx.Request(
            request.method, self.upstream + request.path, json=request.body or None
        )
        reply = httpx.HTTPTransport().handle_request(sent)

        def stream_body():
            try:
                yield from reply.iter_raw()
            finally:
                reply.close()

        return Response(
            stream_body(),
            reply.status_code,
            {"Content-Type": reply.headers.get("content-type", "text/plain")},
        )
