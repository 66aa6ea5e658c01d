"""The manual's examples run, and its links resolve."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml

from profman.cli.main import load_commands
from profman.cli.overview import OVERVIEW
from profman.simulator import SimulatedModel
from tests import manual
from tests.helpers.teams import install_plugin
from tests.support import PROJECT, posix_only

COMMANDS = [command for name in OVERVIEW for command in load_commands(name)]
RECIPES = (PROJECT / "docs/recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]
EXTERNAL_COMMAND_PREFIXES = ("python3 -m venv", "uv tool install", "ansible-playbook", "bash .ci/")
PLUGIN_INSTALLATION = re.compile(r"hermes -p (\w+) plugins install advanced-delegation --enable\n")
PAGES_WITHOUT_EXAMPLES = (
    "architecture.md",
    "benchmarks.md",
    "formats.md",
    "servers.md",
    "testing.md",
    "troubleshooting.md",
)
PAGES_TESTED_SEPARATELY = ("commands.md", "recipes.md")
EXAMPLE_PAGES = [
    page
    for page in manual.PAGES
    if page.name not in PAGES_WITHOUT_EXAMPLES + PAGES_TESTED_SEPARATELY
]


@pytest.fixture
def manual_server(pm, home, serve, monkeypatch):
    """Create the profiles `liam` and `nemo` that the manual assumes, and return their server."""
    server = serve(SimulatedModel("qwen3:8b"), SimulatedModel("llama3.1:8b", num_ctx=65536))
    monkeypatch.setenv("PROFMAN_SERVERS", server.url)
    home.create_local_profile("liam", server.url, "llama3.1:8b")
    pm.create("nemo", clone_from="liam", preset="reasoning", model="qwen3:8b")
    return server


def list_examples(blocks):
    """Return the `(language, body)` pairs in `blocks` that the tests can execute."""
    return [
        (language, body)
        for language, body in blocks
        if language == "python"
        or (language == "sh" and not body.startswith(EXTERNAL_COMMAND_PREFIXES))
    ]


def list_links(page):
    """Return the `(path, anchor)` pair of each relative link in `page`."""
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))


@posix_only
@pytest.mark.parametrize("page", EXAMPLE_PAGES, ids=lambda page: page.name)
def test_documentation_examples_succeed(page, manual_server, pm):
    if page.name == "README.md":
        pm.undo()
    blocks = manual.read_code_blocks(page, manual_server.url)
    examples = list_examples(blocks)
    assert examples, f"{page.name} has no executable example: add it to PAGES_WITHOUT_EXAMPLES"
    manual.write_files(blocks)
    namespace = {}
    for language, body in examples:
        if language == "sh":
            manual.run_shell_script(body)
        else:
            exec(body, namespace)


@pytest.mark.parametrize("page_name", PAGES_WITHOUT_EXAMPLES)
def test_excluded_page_has_no_executable_example(page_name):
    blocks = manual.read_code_blocks(PROJECT / "docs" / page_name, "http://127.0.0.1:1/v1")
    assert list_examples(blocks) == []


def test_relative_links_resolve():
    links = [(page, *link) for page in manual.PAGES for link in list_links(page)]
    assert links
    for page, path, anchor in links:
        text = (page.parent / (path or page.name)).read_text(encoding="utf-8").lower()
        titles = re.findall(r"(?m)^#+ (.*)", text)
        anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
        assert anchor in ("", *anchors), (page.name, path, anchor)


def test_readme_transcript_matches_command_output(cli, home, serve):
    url = serve(SimulatedModel("smollm3")).url
    home.create_local_profile("nemo", url, "smollm3", context_length=8192, temperature=0.2)
    run = next(
        body
        for kind, body in manual.read_code_blocks(PROJECT / "README.md", url)
        if kind == "console"
    )
    # What follows the speed line depends on the machine.
    steps = run.partition("speed:")[0].split("$ profman ")[1:]
    assert steps
    for step in steps:
        command, *lines = step.splitlines()
        printed = cli(*command.split()).text
        assert [line for line in lines if line.strip(" …") not in printed] == []


@posix_only
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition("\n")[0])
def test_recipe_runs_in_isolation(recipe, manual_server, home):
    scripts = re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)
    assert scripts
    for script in scripts:
        if installation := PLUGIN_INSTALLATION.fullmatch(script):  # it needs the internet
            install_plugin(home, installation[1])
        else:
            assert manual.run_shell_script(script)


@posix_only
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command.path))
def test_help_example_succeeds(command, cli, manual_server, pm, monkeypatch):
    monkeypatch.setenv("EDITOR", "true")
    pm.export("nemo", "made.tar.gz")
    {
        "create": pm.undo,
        "trash": lambda: pm.delete("nemo"),
        "import": lambda: os.rename("made.tar.gz", "nemo.tar.gz"),
        "warm": lambda: pm.set_route("nemo", runtime="standalone"),  # no Hermes is installed
        "apply": lambda: pm.capture(output="fleet.toml"),
    }.get(command.path[0], lambda: None)()
    assert f"profman {command.example}" in cli(*command.path, "--help").out
    arguments = shlex.split(command.example.replace("localhost:11434", manual_server.url))
    outcome = cli(*arguments, "--json")
    assert (outcome.code, outcome.json["ok"], "findings" in outcome.json) == (0, True, True), (
        outcome
    )


def load_schema(name):
    return json.loads((PROJECT / f"schemas/{name}.schema.json").read_bytes())


def test_json_schemas_accept_real_files(manual_server, home):
    for preset in PROJECT.glob("presets/*.toml"):
        jsonschema.validate(tomllib.loads(preset.read_text()), load_schema("preset"))
    manual.write_files(manual.read_code_blocks(PROJECT / "docs/fleets.md", manual_server.url))
    jsonschema.validate(tomllib.loads(Path("fleet.toml").read_text()), load_schema("fleet"))
    jsonschema.validate(
        tomllib.loads(home.read_file("nemo", "profman.toml")), load_schema("profman")
    )
    jsonschema.validate(home.read_config("nemo"), load_schema("hermes-config"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            yaml.safe_load("agent: {max_turns: many}"), load_schema("hermes-config")
        )


@posix_only
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("show n", "nemo"),
        ("preset apply reasoning-d", "reasoning-deep"),
        ("preset apply fast l", "liam"),
        ("persona set nemo rev", "reviewer"),
        ("config set n", "nemo"),
        ("config set nemo agent.max_t", "agent.max_turns"),
        ("config get nemo model.context_", "model.context_length"),
        ("deleg", "delegate"),
    ],
)
def test_shell_completion_expands_prefix(manual_server, line, expected):
    script = f"COMP_WORDS='profman {line}' COMP_CWORD={len(line.split())} _PROFMAN_COMPLETE=complete_bash profman"
    assert manual.run_shell_script(script).split() == [expected]
