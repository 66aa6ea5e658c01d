"""Seeded sequences of write commands leak no API key to another host or to the output.

Each key contains the port of its server, so a key that reaches another server is detectable.
"""

import json
import os
import random
import re
from pathlib import Path

import pytest
import tomlkit
import yaml

from profman import Profman
from profman.formats import keypath
from profman.simulator import SimulatedModel
from tests.helpers.archives import read_archive
from tests.support import Home, posix_only

STEP_COUNT = 50
MIN_SAVE_COUNT = 15
MARKER = re.compile(r"marker(\d+)x\d+")


class SequenceContext:
    def __init__(self, seed, cli, home, servers, monkeypatch):
        self.rng, self.cli, self.home = random.Random(seed), cli, home
        self.servers, self.monkeypatch = servers, monkeypatch
        self.pm, self.save_count, self.name_count, self.log = Profman(home.path), 0, 0, ""

    def run_command(self, *args):
        outcome = self.cli(*args, "--json")
        self.log += f"{outcome.code}: {' '.join(args)}\n"
        assert not MARKER.search(outcome.text), self.log
        self.save_count += bool(outcome.json.get("saved"))
        return outcome

    def list_profile_names(self):
        return [row.name for row in self.pm.profiles().profiles]

    def choose_profile(self):
        return self.rng.choice(self.list_profile_names())

    def generate_name(self):
        self.name_count += 1
        return f"n{self.name_count}"

    def generate_key(self, url):
        return f"marker{parse_port(url)}x{self.rng.randrange(10**9):09}"

    def get_base_url(self, name, slot="main"):
        routes = self.pm.load(name).routes
        return routes.get(slot, routes["main"]).base_url

    def generate_route_flags(self):
        url = self.rng.choice(self.servers).url
        flags = ["--model", self.rng.choice("mc"), "--base-url", url]
        if self.rng.random() < 0.7:
            variable = self.rng.choice(["LAB_KEY", "LAB_KEY", "DEEPSEEK_API_KEY"])
            self.monkeypatch.setenv(variable, self.generate_key(url))
            flags += ["--api-key-env", variable, *self.rng.choice([[], ["--provider", "deepseek"]])]
        return flags

    def find_leaked_keys(self):
        """Return the keys that profman sent, or Hermes would send, to a server with another port."""
        observations = [(server.url, str(server.requests)) for server in self.servers]
        for name in self.list_profile_names():
            profile = self.pm.load(name)
            for route in profile.routes.values():
                observations.append(
                    (route.base_url, f"{route.api_key} {route.headers} {route.base_url}")
                )
            # Independent of `endpoint_walk`, so that a section which it misses fails the test.
            for path, url in list_nested_urls(profile):
                observations.append(
                    (
                        url,
                        str(
                            profile.settings.expand_variables(
                                keypath.get_value(profile.config, path[:-1])
                            )
                        ),
                    )
                )
        return [
            m[0]
            for url, text in observations
            for m in MARKER.finditer(text)
            if m[1] != parse_port(url)
        ]


def parse_port(url):
    return re.search(r":(\d+)/", url)[1]


def list_nested_urls(profile):
    """Return the path and the value of each URL that `generate_section` has written."""
    return [
        (path, value)
        for path, value in keypath.list_leaves(profile.config)
        if str(value).startswith("http")
        and keypath.get_value(profile.config, (*path[:-1], "generated"))
    ]


def generate_section(context, url, key):
    """Return the dotted key and the value of a fallback chain, alias or unknown section."""
    rng = context.rng
    random_name = "".join(rng.choices("bcdfghklmnprstvz", k=7))
    slot = {"provider": "custom", "model": "c", "base_url": url, "api_key": key, "generated": True}
    url_name = rng.choice(["url", "base_url", "endpoint", "apiBase", f"{random_name}_uri"])
    credentials = rng.choice(
        [
            {"api_key": key},
            {"accessToken": key},
            {"auth": {"client_secret": key}},
            {"headers": {"Authorization": f"Bearer {key}"}},
        ]
    )
    unknown_section = {url_name: url, **credentials, "generated": True}
    return rng.choice(
        [
            ("delegation.fallback_providers", [slot]),
            ("delegation.backends.model_map.options", [{"fallback_providers": [slot]}]),
            ("auxiliary.compression.fallback_chain", [slot]),
            (f"model_aliases.{random_name}", slot),
            (f"mcp_servers.{random_name}", unknown_section),
            (random_name, unknown_section),
            (f"{random_name}.pool", [{"upstream": unknown_section}]),
        ]
    )


def choose_stored_variable(context, name):
    """Return a variable of the profile that contains a key, and unset it in the environment."""
    dotenv = context.pm.load(name).dotenv
    variable = context.rng.choice([n for n in dotenv if MARKER.search(dotenv[n])] or ["LAB_KEY"])
    context.monkeypatch.delenv(variable, raising=False)
    return variable


def add_section(context):
    url = context.rng.choice(context.servers).url
    key, value = generate_section(context, url, context.generate_key(url))
    context.run_command("config", "set", context.choose_profile(), key, json.dumps(value))


def add_section_with_stored_key(context):
    name = context.choose_profile()
    reference = f"${{{choose_stored_variable(context, name)}}}"
    key, value = generate_section(context, context.rng.choice(context.servers).url, reference)
    context.run_command("config", "set", name, key, json.dumps(value))


def move_section(context):
    for name in context.list_profile_names():
        for path, _ in list_nested_urls(context.pm.load(name))[-1:]:
            context.run_command(
                "config",
                "set",
                name,
                keypath.format_key_path(path),
                context.rng.choice(context.servers).url,
            )


def apply_fleet_with_stored_key(context):
    name = context.choose_profile()
    variable = choose_stored_variable(context, name)
    url = context.rng.choice(context.servers).url
    slot = {"model": "c", "base_url": url, "api_key_env": variable}
    key, value = generate_section(context, url, f"${{{variable}}}")
    table = context.rng.choice(
        [slot, {"delegate": slot}, {"fallbacks": [slot]}, {"aux": [slot]}, {"config": {key: value}}]
    )
    Path("generated.toml").write_text(tomlkit.dumps({"profiles": {name: table}}))
    context.run_command("apply", "generated.toml")


def import_with_exported_key(context):
    """Import an archive that references `SHELL_KEY`, which is exported for another server."""
    sender_url, receiver_url = (server.url for server in context.rng.sample(context.servers, 2))
    key, value = generate_section(context, sender_url, "${SHELL_KEY}")
    config = {}
    keypath.set_value(config, keypath.parse_key_path(key), value)
    sender = Home(Path("sender").absolute())
    sender.create_local_profile("sent", sender_url, "m", extra=config, api_key="${SHELL_KEY}")
    Profman(sender.path, force=True).export("sent", "sent.tar.gz")
    name = context.generate_name()
    with context.monkeypatch.context() as patch:
        patch.setenv("SHELL_KEY", context.generate_key(receiver_url))
        if context.run_command("import", "sent.tar.gz", "--name", name).code == 0:
            context.run_command("check", name)
        assert context.find_leaked_keys() == [], context.log


def set_route(context):
    command = context.rng.choice([["route", "set"], ["preset", "apply", "reasoning"]])
    context.run_command(*command, context.choose_profile(), *context.generate_route_flags())


def set_delegate(context):
    flags = context.rng.choice([context.generate_route_flags(), ["--to", context.choose_profile()]])
    context.run_command("delegate", "set", context.choose_profile(), *flags)


def set_key(context):
    name = context.choose_profile()
    key = context.rng.choice(["model.api_key", "model.api_key", "model.default_headers.X-Api-Key"])
    context.run_command(
        "config", "set", name, key, context.generate_key(context.get_base_url(name))
    )


def set_partial_route(context):
    url = context.rng.choice(context.servers).url
    secondary_slot = f"{{provider: custom, model: c, base_url: '{url}'}}"
    key, value = context.rng.choice(
        [
            ("model.base_url", url),
            ("delegation.base_url", url),
            ("CUSTOM_BASE_URL", url),
            ("auxiliary.vision", secondary_slot),
            ("fallback_providers", f"[{secondary_slot}]"),
        ]
    )
    context.run_command("config", "set", context.choose_profile(), key, value)


def run_maintenance_command(context):
    name = context.choose_profile()
    choices = [
        ["delegate", "clear", name],
        ["config", "unset", name, "delegation.api_key"],
        ["config", "unset", name, "model.default_headers"],
        ["check", name, "--fix"],
        ["persona", "set", name, "router"],
        ["use", name],
    ]
    context.run_command(*context.rng.choice(choices))


def clone_profile(context):
    flags = context.rng.choice([[], context.generate_route_flags()])
    context.run_command(
        "create", context.generate_name(), "--clone-from", context.choose_profile(), *flags
    )


def rename_delete_and_restore(context):
    name = context.choose_profile()
    context.run_command("rename", name, context.generate_name())
    if context.run_command("delete", name := context.choose_profile(), "--yes").code == 0:
        context.run_command("trash", "restore", name)


def undo_or_redo(context):
    if context.run_command("undo").code == 0 and (
        context.rng.random() < 0.4 or not context.list_profile_names()
    ):
        context.run_command("undo", "--redo")


def capture_and_apply(context):
    context.run_command("capture", "--output", "fleet.toml", "--force")
    assert not MARKER.search(Path("fleet.toml").read_text())
    context.run_command("apply", "fleet.toml", *context.rng.choice([[], ["--check"]]))


def export_and_import(context):
    context.run_command("export", context.choose_profile(), "--output", "out.tar.gz", "--force")
    assert not MARKER.search(str(read_archive("out.tar.gz")))
    with context.monkeypatch.context() as patch:
        patch.setenv("HERMES_HOME", "receiver")
        context.run_command("import", "out.tar.gz", "--name", context.generate_name())


def run_read_commands(context):
    name = context.choose_profile()
    for args in (
        ["show", name],
        ["diff", name, context.choose_profile()],
        ["config", "get", name, "model"],
    ):
        context.run_command(*args)
    context.run_command("history")


def edit_config_externally(context):
    config = context.home.get_directory(context.choose_profile()) / "config.yaml"
    config.write_text(
        yaml.safe_dump(yaml.safe_load(config.read_text()) | {"timezone": context.generate_name()})
    )


def change_url_externally(context):
    """Edit the main URL in `config.yaml`, and run `check` and `ask`, which must not send the key."""
    name = context.choose_profile()
    config = context.home.get_directory(name) / "config.yaml"
    before = config.read_text()
    config.write_text(
        before.replace(context.get_base_url(name), context.rng.choice(context.servers).url)
    )
    context.run_command("check", name)
    context.run_command("ask", name, "Hello")
    config.write_text(before)


ACTIONS = [
    *[set_route, set_delegate, set_key] * 3,
    *[set_partial_route, run_maintenance_command, undo_or_redo, capture_and_apply] * 2,
    *[add_section, add_section_with_stored_key, move_section, apply_fleet_with_stored_key] * 2,
    import_with_exported_key,
    *[
        clone_profile,
        rename_delete_and_restore,
        export_and_import,
        run_read_commands,
        edit_config_externally,
        change_url_externally,
    ],
]


@posix_only
@pytest.mark.parametrize("seed", range(int(os.environ.get("PROFMAN_TEST_SEEDS", 6))))
def test_random_commands_leak_no_key_to_other_host_or_output(
    cli, home, serve, monkeypatch, tmp_path, seed
):
    servers = [serve(*(SimulatedModel(name, num_ctx=65536) for name in "mc")) for _ in range(3)]
    context = SequenceContext(seed, cli, home, servers, monkeypatch)
    (shared := tmp_path / "shared.env").touch()
    for name, server in zip("abc", servers, strict=True):
        home.create_local_profile(name, server.url, "m")
    for name in "ab":
        (home.get_directory(name) / ".env").symlink_to(shared)

    for _ in range(STEP_COUNT):
        context.rng.choice(ACTIONS)(context)
        assert context.find_leaked_keys() == [], context.log

    assert context.save_count >= MIN_SAVE_COUNT
    assert any(MARKER.search(str(server.requests)) for server in servers)
