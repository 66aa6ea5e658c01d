"""Interaction with a real Hermes: file locks, shared gateway, managed settings and YAML."""

import json
import os
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import yaml

from profman import ProfmanError
from profman.formats import yamldump, yamltree
from profman.simulator import SimulatedModel, SimulatedOutput
from tests.real.hermes import stop_processes
from tests.support import (
    assert_rejected,
    find_free_port,
    get_finding_codes,
    get_finding_text,
    list_chat_requests,
)

WRITE_COUNT = int(os.environ.get("PROFMAN_TEST_WRITE_COUNT", "30"))
SCALAR_COUNT = 3000

HERMES_WRITE_LOOP = """
import sys
from hermes_cli.config import set_config_value
for index in range(int(sys.argv[1])):
    set_config_value(f"quick_commands.hermes{index}", "x")
    set_config_value(f"FROM_HERMES_{index}", "x")
"""
HERMES_YAML_READER = """
import json, sys, warnings
try:
    from hermes_yaml import safe_load
except ImportError:
    from yaml import safe_load
warnings.simplefilter("ignore")
for document in json.load(open(sys.argv[1])):
    try:
        print(repr(safe_load(document)))
    except Exception:
        print("error")
"""


@pytest.fixture
def server(home, serve):
    """Return a model server, after creating the profiles `default`, `a` and `b` for it."""
    simulator = serve(SimulatedModel("m", num_ctx=65536), SimulatedModel("m2", num_ctx=65536))
    extra = {"auxiliary": {"title_generation": {"enabled": False}}}
    for name in ("default", "a", "b"):
        home.create_local_profile(
            name, simulator.url, "m", "KEY=key-one\n", extra=extra, api_key="${KEY}"
        )
    return simulator


def run_in_profile(hermes, name, *arguments, **variables):
    return hermes("-p", name, *arguments, **variables)


def run_chat(hermes, name, *arguments):
    result = run_in_profile(hermes, name, "chat", "-q", f"hello from {name}", "-Q", *arguments)
    assert result.returncode == 0, result.stdout + result.stderr


def query_database(home, name, statement):
    uri = f"{(home.get_directory(name) / 'state.db').as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        return database.execute(statement).fetchall()


def get_session_owners(home, name):
    rows = query_database(home, name, "select session_key, profile_name from sessions")
    return {owner for key, profile_name in rows for owner in (key.split(":")[1], profile_name)}


def get_routed_names(home):
    rows = query_database(home, "default", "select session_key from gateway_routing")
    return {key.split(":")[1] for (key,) in rows}


def get_session_id(home, name):
    return query_database(home, name, "select id from sessions order by started_at")[0][0]


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def read_gateway_state(home):
    path = home.path / "gateway_state.json"
    return json.loads(path.read_text()) if path.exists() else {}


def assert_served(home, expected):
    """Poll until `expected` is served: the gateway answers an unfinished rescan after 5 s."""
    names = {"default", *expected}
    wait_until(lambda: set(read_gateway_state(home).get("served_profiles", ())) == names)
    assert sorted(path.name for path in home.path.glob("profiles/[!.]*")) == expected


@contextmanager
def run_gateway(hermes, name):
    with ThreadPoolExecutor(1) as executor:
        executor.submit(run_in_profile, hermes, name, "gateway", "run")
        try:
            yield
        finally:
            stop_processes(hermes.home)


def test_concurrent_writes_and_undo_lose_no_change(offline, home, current_hermes):
    directory = home.create_profile("p", "timezone: UTC\n", "KEPT=1\n")
    arguments = ("-c", HERMES_WRITE_LOOP, WRITE_COUNT)
    profman_write_count = 0
    with ThreadPoolExecutor(1) as executor:
        loop = executor.submit(
            current_hermes, *arguments, program="python", HERMES_HOME=str(directory)
        )
        while not loop.done():
            offline.set_config("p", f"quick_commands.own{profman_write_count}", "x")
            offline.set_config("p", f"FROM_PROFMAN_{profman_write_count}", "x")
            offline.set_config("p", "quick_commands.undone", "x")
            offline.undo()
            profman_write_count += 1
    assert loop.result().returncode == 0, loop.result().stderr
    print(f"Hermes wrote {2 * WRITE_COUNT} times, and profman {4 * profman_write_count} times")
    assert set(home.read_config("p")["quick_commands"]) == {
        *(f"hermes{index}" for index in range(WRITE_COUNT)),
        *(f"own{index}" for index in range(profman_write_count)),
    }
    assert set(offline.load("p").dotenv) == {
        "KEPT",
        *(f"FROM_HERMES_{index}" for index in range(WRITE_COUNT)),
        *(f"FROM_PROFMAN_{index}" for index in range(profman_write_count)),
    }


def test_rename_delete_and_restore_keep_shared_gateway_consistent(
    offline, home, current_hermes, server
):
    run_chat(current_hermes, "a")
    pid = read_gateway_state(home)["pid"]
    session_id = get_session_id(home, "a")

    assert get_finding_codes(offline.rename("a", "c")) == []
    assert_served(home, ["b", "c"])
    assert get_session_owners(home, "c") == get_routed_names(home) == {"c"}
    assert yaml.safe_load(home.read_file("c", "profile.yaml"))["previous_names"] == ["a"]
    run_chat(current_hermes, "c", "--resume", session_id)
    assert "hello from a" in str(list_chat_requests(server)[-1])

    assert get_finding_codes(offline.undo()) == []
    assert_served(home, ["a", "b"])
    assert get_session_owners(home, "a") == get_routed_names(home) == {"a"}

    assert get_finding_codes(offline.delete("a")) == []
    assert_served(home, ["b"])
    assert get_routed_names(home) == set()
    assert get_finding_codes(offline.undo()) == []
    assert_served(home, ["a", "b"])
    run_chat(current_hermes, "a", "--resume", session_id)
    assert "hello from c" in str(list_chat_requests(server)[-1])

    offline.delete("a")
    offline.create("a", clone_from="b")
    run_chat(current_hermes, "a")
    assert get_finding_codes(offline.restore("a", "c")) == []
    assert_served(home, ["a", "b", "c"])
    assert [get_session_owners(home, name) for name in "ac"] == [{"a"}, {"c"}]
    assert get_routed_names(home) == {"a"}
    run_chat(current_hermes, "c", "--resume", session_id)
    assert read_gateway_state(home)["pid"] == pid

    stop_processes(home)
    assert get_finding_codes(offline.rename("c", "d")) == []
    assert get_session_owners(home, "d") == {"d"}
    assert get_finding_codes(offline.delete("a")) == []
    assert get_routed_names(home) == {"d"}


def test_running_turn_blocks_move_of_only_its_profile(offline, home, current_hermes, server):
    has_started = threading.Event()
    may_finish = threading.Event()

    def reply_on_signal(body):
        has_started.set()
        may_finish.wait(600)
        return SimulatedOutput()

    server.models["m:latest"].script = reply_on_signal
    with ThreadPoolExecutor(1) as executor:
        chat = executor.submit(run_chat, current_hermes, "b")
        try:
            wait_until(lambda: has_started.is_set() or chat.done())
            with assert_rejected("gateway-running"):
                offline.delete("b")
            assert get_finding_codes(offline.rename("a", "c")) == []
        finally:
            may_finish.set()
    chat.result()
    assert len(list_chat_requests(server)) == 1
    assert_served(home, ["b", "c"])


def test_set_config_enables_platform_without_gateway_restart(offline, home, current_hermes, server):
    def get_platform_state():
        return read_gateway_state(home).get("platforms", {}).get("api_server", {}).get("state")

    with run_gateway(current_hermes, "default"):
        assert_served(home, ["a", "b"])
        wait_until(lambda: read_gateway_state(home)["gateway_state"] == "running")
        offline.set_config("default", "API_SERVER_PORT", str(find_free_port()))
        result = offline.set_config("default", "API_SERVER_KEY", "made-up-" + "0123456789" * 3)
        assert not get_finding_text(result, "gateway-restart")
        wait_until(lambda: get_platform_state() == "connected")


def test_legacy_gateway_blocks_rename(offline, home, legacy_hermes, server):
    with run_gateway(legacy_hermes, "a"):
        wait_until((home.get_directory("a") / "gateway.pid").exists)
        with assert_rejected("gateway-running"):
            offline.rename("a", "c")
        assert get_finding_codes(offline.rename("b", "d")) == []
    assert legacy_hermes("profile", "create", "b").returncode == 0
    assert [row.name for row in offline.profiles().profiles] == ["default", "a", "b", "d"]


def test_set_config_warns_that_resumed_session_keeps_previous_model_and_key(
    offline, home, current_hermes, server
):
    def get_last_route():
        request = [r for r in server.requests if r.path.endswith("/chat/completions")][-1]
        return request.body["model"], request.headers["authorization"]

    run_chat(current_hermes, "a")
    session_id = get_session_id(home, "a")
    for key, value in (("model.default", "m2"), ("KEY", "key-two")):
        result = offline.set_config("a", key, value)
        assert get_finding_text(result, "session-outdated") and not get_finding_text(
            result, "gateway-restart"
        )
    run_chat(current_hermes, "a", "--resume", session_id)
    assert get_last_route() == ("m", "Bearer key-one")
    run_chat(current_hermes, "a")
    assert get_last_route() == ("m2", "Bearer key-two")


def test_set_config_rejects_keys_that_hermes_reads_from_managed_config(
    offline, home, hermes, tmp_path
):
    directory = tmp_path / "managed"
    directory.mkdir()
    (directory / "config.yaml").write_text("agent: {max_turns: 9}\nmodel: {default: pinned}\n")
    home.create_profile("p", "agent: {max_turns: 5}\nmodel: {default: own}\n")
    offline.set_config("p", "agent.api_max_retries", 7)
    expected = {"agent.max_turns": "9", "model.default": "pinned", "agent.api_max_retries": "7"}
    for key, value in expected.items():
        result = run_in_profile(
            hermes, "p", "config", "get", key, HERMES_MANAGED_DIR=str(directory)
        )
        assert result.stdout.strip() == value
    for key in ("agent.max_turns", "model.default"):
        with assert_rejected("setting-pinned", home):
            offline.set_config("p", key, "6")


@pytest.mark.parametrize("case", ["false", "nixos", "root marker", "profile marker"])
def test_set_config_rejects_managed_install_only_if_hermes_does(
    offline, home, hermes, monkeypatch, case
):
    home.create_profile("p", "timezone: UTC\n")
    variables = {}
    if case.endswith("marker"):
        (home.get_directory("p" if case == "profile marker" else "default") / ".managed").touch()
    else:
        variables["HERMES_MANAGED"] = case
        monkeypatch.setenv("HERMES_MANAGED", case)
    run_in_profile(hermes, "p", "config", "set", "timezone", "CET", **variables)
    if home.read_config("p")["timezone"] == "CET":
        assert offline.set_config("p", "timezone", "EET").saved
    else:
        with assert_rejected("managed-install", home):
            offline.set_config("p", "timezone", "EET")


def generate_scalars():
    rng = random.Random(0)
    tokens = [*"00112789..__--++eeE:xboyYnN", "0x", "0b", "1e", "inf", "no", "on", "~", "30"]
    return ["".join(rng.choices(tokens, k=rng.randint(1, 5))) for _ in range(SCALAR_COUNT)]


def read_with_hermes(hermes, tmp_path, documents):
    path = tmp_path / "documents.json"
    path.write_text(json.dumps(documents))
    result = hermes("-c", HERMES_YAML_READER, path, program="python")
    assert result.returncode == 0, result.stderr
    return dict(zip(documents, result.stdout.splitlines(), strict=True))


def test_unquoted_scalars_parse_to_same_values_as_in_hermes(hermes, tmp_path):
    def read_document(document):
        try:
            return repr(yamltree.load_yaml(document, "file", dialect))
        except ProfmanError:
            return "error"

    dialect = "legacy" if hermes.is_legacy else "current"
    documents = [form.format(text) for text in generate_scalars() for form in ("k: {}", "{}: v")]
    expected = read_with_hermes(hermes, tmp_path, documents)
    assert [text for text in documents if read_document(text) != expected[text]] == []


def test_hermes_parses_written_scalars_to_original_values(hermes, tmp_path):
    values = [*generate_scalars(), *(1.5 * 10.0**n for n in range(-30, 30)), 1e-7, 1e22]
    expected = {
        yamldump.dump_yaml({value: [value]}, flow=flow): repr({value: [value]})
        for value in values
        for flow in (False, True)
    }
    actual = read_with_hermes(hermes, tmp_path, list(expected))
    assert [text for text in expected if actual[text] != expected[text]] == []
