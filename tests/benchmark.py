"""Time profman and Hermes as separate processes, and print the benchmark tables of the docs.

    bash .ci/isolated PYTHON -m tests.benchmark HERMES_PROGRAM [--table targets] [--repeats N]
    bash .ci/isolated PYTHON -m tests.benchmark --table fleet --baseline PROFMAN_OR_SOURCE_TREE

PYTHON is the interpreter of an environment in which profman is installed. It is not a test.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import yaml

from profman import Profman
from profman.formats import keypath
from profman.simulator import SimulatedModel, Simulator
from profman.store import installation
from profman.verification import scratch_cleanup
from tests import benchmark_fleet
from tests.benchmark_stats import print_stats_table

PROFMAN = str(Path(sys.executable).with_name("profman"))
SERIAL = itertools.count(1000)
# Forked from a small process, because a child's peak memory starts at its parent's.
MEASURE_SCRIPT = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(status, time.perf_counter() - started, usage.ru_maxrss / 1024)
"""


class BenchmarkContext:
    """The model server, the Hermes and the scratch directory that all measurements share."""

    def __init__(self, directory, url, hermes, repeat_count, baseline=None):
        self.baseline = baseline
        self.directory = directory
        self.url = url
        self.hermes = hermes
        self.repeat_count = repeat_count
        self.rules = installation.find_installation(directory).rules

    def build_config(self, size):
        """Return Hermes's defaults, which its setup writes, padded to `size` with MCP servers."""
        config = {"model": {"default": "m", "provider": "custom", "base_url": self.url}}
        for name in self.rules.keys.iter_paths():
            path = tuple(name.split("."))
            default = self.rules.keys.lookup_key(path).default
            if path[0] not in ("model", "mcp_servers") and default is not keypath.MISSING:
                keypath.set_value(config, path, keypath.copy_data(default))
        text = yaml.safe_dump(config, sort_keys=False) + "mcp_servers:\n"
        while len(text) < size:
            text += f"  server{len(text)}:\n    command: run-{len(text)}\n    args: [--quiet]\n"
        return text


class ScratchHome:
    """A scratch home with the profiles p0, p1 and so on."""

    def __init__(self, context, profiles=1, size=15_000, skills=0):
        self.home = Path(tempfile.mkdtemp(dir=context.directory))
        self.root = self.home / ".hermes"
        text = context.build_config(size)
        for number in range(profiles):
            (self.root / f"profiles/p{number}").mkdir(parents=True)
            (self.root / f"profiles/p{number}/config.yaml").write_text(
                text.replace("skin: default", f"skin: s{number}")
            )
        for number in range(skills):
            skill = self.root / f"profiles/p0/skills/s{number // 10}/{number}.md"
            skill.parent.mkdir(parents=True, exist_ok=True)
            skill.write_text("Some words.\n" * 300)
        (self.home / "fleet.toml").write_text(
            '[defaults]\npreset = "reasoning"\n'
            + "".join(f"[profiles.p{n}]\n" for n in range(profiles))
        )

    def run(self, program, *commands):
        """Run `commands`, with `#` replaced by a serial number. Return total seconds and peak MB."""
        serial = str(next(SERIAL))
        seconds = peak = 0
        environment = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }
        for command in commands:
            arguments = command.replace("#", serial).split()
            result = subprocess.run(
                [sys.executable, "-S", "-c", MEASURE_SCRIPT, program, *arguments],
                env=environment,
                cwd=self.home,
                capture_output=True,
                text=True,
            )
            status, elapsed, memory = map(float, result.stdout.split())
            assert status == 0, (command, result.stderr)
            seconds += elapsed
            peak = max(peak, memory)
        return seconds, peak

    def measure_seconds(self, program, *commands):
        return self.run(program, *commands)[0]

    def stop_gateway(self):
        scratch_cleanup.kill_processes(self.home)


def create_hermes_home(context):
    """Return a scratch home whose only profile, liam, was created by Hermes."""
    scratch_home = ScratchHome(context, profiles=0)
    settings = {"default": "m", "provider": "custom", "base_url": context.url}
    commands = [f"-p liam config set model.{key} {value}" for key, value in settings.items()]
    scratch_home.run(context.hermes, "profile create liam --no-alias", *commands)
    return scratch_home


def copy_home(context, source):
    scratch_home = ScratchHome(context, profiles=0)
    shutil.copytree(source.root, scratch_home.root, symlinks=True)
    return scratch_home


def measure_main_workflow(context, template, hermes_home):
    """Return the seconds of each scenario on the profile liam, in one round."""
    readme_commands = (
        "create nemo --clone-from liam",
        "preset apply reasoning nemo --model thinker",
        "delegate set liam --to nemo",
    )
    main_settings = {
        "model.default": "thinker-ctx64k",
        "model.context_length": 65536,
        "agent.max_turns": 30,
        "providers.tuned.base_url": context.url,
        "providers.tuned.extra_body.temperature": 0.2,
        "providers.custom.request_timeout_seconds": 300,
    }
    delegate_settings = {
        "delegation.model": "thinker-ctx64k",
        "delegation.base_url": context.url,
        "delegation.max_iterations": 30,
    }
    hermes_commands = (
        "profile create nemo --clone-from liam",
        *(f"-p nemo config set {key} {value}" for key, value in main_settings.items()),
        *(f"-p liam config set {key} {value}" for key, value in delegate_settings.items()),
    )
    seconds = {"cold": hermes_home.measure_seconds(context.hermes, "-p liam -z Hello")}
    hermes_home.stop_gateway()

    scratch_home = copy_home(context, template)
    seconds["first"] = scratch_home.measure_seconds(PROFMAN, *readme_commands)
    shutil.rmtree(scratch_home.root)
    shutil.copytree(template.root, scratch_home.root, symlinks=True)
    seconds["later"] = scratch_home.measure_seconds(PROFMAN, *readme_commands)
    seconds["by hand"] = copy_home(context, template).measure_seconds(
        context.hermes, *hermes_commands
    )

    scratch_home = copy_home(context, template)
    (scratch_home.home / "fleet.toml").write_text(benchmark_fleet.build_fleet(context.url))
    seconds["fleet"] = scratch_home.measure_seconds(PROFMAN, "apply fleet.toml")
    return seconds


def compare_commands(context, home_options, repeat_count, command, hermes_commands):
    """Return the median seconds of profman and of Hermes, run alternately after a warm-up."""
    scratch_home = ScratchHome(context, **home_options)
    hermes_home = ScratchHome(context, **home_options)
    scratch_home.run(PROFMAN, command)
    # A quick command is enough to do the first start's work in a new root.
    hermes_home.run(context.hermes, "-p p0 config get agent.max_turns")
    profman_seconds = []
    hermes_seconds = []
    for _ in range(repeat_count):
        profman_seconds.append(scratch_home.measure_seconds(PROFMAN, command))
        hermes_seconds.append(hermes_home.measure_seconds(context.hermes, *hermes_commands))
        hermes_home.stop_gateway()
    return statistics.median(profman_seconds), statistics.median(hermes_seconds)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_cost_row(title, seconds, hermes_seconds, max_ratio):
    ratio = seconds / hermes_seconds
    result = f"{ratio:.2f}x the time" + ("" if ratio <= max_ratio else ", MISSED")
    print_row(title, f"{seconds:.2f} s", f"{hermes_seconds:.2f} s", result, f"at most {max_ratio}x")


def print_speedup_row(title, seconds, hermes_seconds, min_ratio):
    ratio = hermes_seconds / seconds
    result = f"{ratio:.1f}x faster" + ("" if ratio >= min_ratio else ", MISSED")
    print_row(
        title, f"{seconds:.2f} s", f"{hermes_seconds:.2f} s", result, f"at least {min_ratio}x"
    )


def print_targets(context):
    template = create_hermes_home(context)
    hermes_home = copy_home(context, template)
    hermes_home.run(context.hermes, "-p liam -z Hello")  # the first start ever also fills the root
    hermes_home.stop_gateway()
    rounds = [
        measure_main_workflow(context, template, hermes_home) for _ in range(context.repeat_count)
    ]
    median = {name: statistics.median(seconds[name] for seconds in rounds) for name in rounds[0]}

    print("| Work | profman | Hermes | Result | Target |\n|---|--:|--:|---|---|")
    title = "The three commands on a new build, beside one cold `hermes -z`"
    print_cost_row(title, median["first"], median["cold"], 1.3)
    title = "The same afterwards, beside `profile create` and nine `config set`"
    print_speedup_row(title, median["later"], median["by hand"], 6)
    title = "`apply` of a new fleet of 20, beside one cold `hermes -z`"
    print_cost_row(title, median["fleet"], median["cold"], 2)
    for verb, arguments in (("get", "agent.max_turns"), ("set", "agent.max_turns #")):
        hermes_command = f"-p p0 config {verb} {arguments}"
        seconds = compare_commands(
            context, {}, 5, f"config {verb} p0 {arguments}", [hermes_command]
        )
        print_speedup_row(f"`config {verb}`", *seconds, 2)
    home_options = {"profiles": 200, "size": 0}
    seconds = compare_commands(
        context, home_options, context.repeat_count, "list", ["profile list"]
    )
    print_speedup_row("`list` of 200 profiles", *seconds, 10)


def print_other_commands(context):
    clone = "profile create n# --clone-from p0"
    rows = [
        ("`--help`", {}, 7, "--help", ["--help"]),
        ("`list`", {}, 7, "list", ["profile list"]),
        ("`show`", {}, 7, "show p0", ["profile show p0"]),
        ("`use`", {}, 7, "use p0", ["profile use p0"]),
        ("`export`", {}, 7, "export p0 -o a#.tar.gz", ["profile export p0 -o a#.tar.gz"]),
        ("Clone, `--offline`", {}, 7, "create n# --clone-from p0 --offline", [clone]),
        ("Clone, with its check", {}, 7, "create n# --clone-from p0", [clone]),
        (
            "`check --rehearse`, beside one cold `-z`",
            {"size": 0},
            3,
            "check p0 --rehearse --offline",
            ["-p p0 -z Hello"],
        ),
        (
            "One key on 200 profiles",
            {"profiles": 200},
            1,
            "config set --all agent.max_turns #",
            [f"-p p{number} config set agent.max_turns #" for number in range(200)],
        ),
        ("Clone with 3000 skill files", {"skills": 3000}, 5, "create n# --clone-from p0", [clone]),
    ]
    print("| Work | profman | Hermes | Ratio |\n|---|--:|--:|--:|")
    for title, *arguments in rows:
        seconds, hermes_seconds = compare_commands(context, *arguments)
        ratio = hermes_seconds / seconds
        print_row(title, f"{seconds:.2f} s", f"{hermes_seconds:.2f} s", f"{ratio:.1f}x")


def print_scaling(context):
    shapes = {
        "1 profile": {},
        "150 KB config": {"size": 150_000},
        "200 profiles": {"profiles": 200},
        "2000 profiles": {"profiles": 2000},
    }
    commands = [
        "list",
        "show p0",
        "config get p0 model",
        "config set --all agent.max_turns #",
        "undo",
        "history",
        "check --all --offline",
        "check --all",
        "preset apply fast --all",
        "apply fleet.toml",
        "apply fleet.toml --check",
        "capture",
        "persona set p0 coder",
        "create new --clone-from p0",
        "delegate set p0 --to new",
        "diff p0 new",
        "rename new newer",
        "export newer",
        "delete newer --yes",
        "import newer.tar.gz",
        "ask p0 Hello",
        "doctor p0",
        "tune p0",
        "compare p0 --model thinker",
        "config set p0 agent.max_turns #",
        "export --all",
        "import profiles.tar.gz --home moved",
    ]
    scratch_homes = [ScratchHome(context, **shape) for shape in shapes.values()]
    print(f"| Command | {' | '.join(shapes)} |\n|---|{'--:|' * len(shapes)}")
    for command in commands:
        cells = [
            "{:.2f} s, {:.0f} MB".format(*scratch_home.run(PROFMAN, command))
            for scratch_home in scratch_homes
        ]
        print(f"| `{command.replace('#', 'N')}` | {' | '.join(cells)} |", flush=True)


def print_python_api(context):
    calls = {
        "load(...).routes": lambda pm: pm.load("p0").routes,
        "request_settings": lambda pm: pm.request_settings("p0"),
        "set_config": lambda pm: pm.set_config("p0", "agent.max_turns", next(SERIAL)),
        "check": lambda pm: pm.check("p0"),
        "create, with a preset": lambda pm: pm.create(
            f"n{next(SERIAL)}", clone_from="p0", preset="reasoning", alias=False
        ),
        "ask": lambda pm: pm.ask("p0", "Hello"),
    }
    managers = [Profman(ScratchHome(context, size=size).root) for size in (15_000, 150_000)]
    print("| Call | 15 KB config | 150 KB config |\n|---|--:|--:|")
    for title, call in calls.items():
        cells = []
        for pm in managers:
            times = []
            for _ in range(9):
                started = time.perf_counter()
                call(pm)
                times.append(time.perf_counter() - started)
            cells.append(f"{1000 * statistics.median(times):.1f} ms")
        print(f"| `{title}` | {' | '.join(cells)} |", flush=True)


def print_fleet(context):
    baseline = benchmark_fleet.prepare_baseline_program(context.baseline, context.directory)
    create_home = partial(ScratchHome, context)
    benchmark_fleet.print_fleet_table(create_home, PROFMAN, baseline, context.repeat_count)


TABLES = {
    "targets": print_targets,
    "commands": print_other_commands,
    "growth": print_scaling,
    "api": print_python_api,
    "fleet": print_fleet,
    "stats": partial(print_stats_table, create_home=create_hermes_home, profman=PROFMAN),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("hermes", type=Path, nargs="?", help="the hermes program")
    parser.add_argument("--baseline", type=Path, help="another profman, or its source tree")
    parser.add_argument("--table", action="append", choices=TABLES, help="default: all")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each slow target")
    arguments = parser.parse_args()
    baseline = arguments.baseline and arguments.baseline.absolute()
    hermes = arguments.hermes and arguments.hermes.absolute()
    tables = arguments.table or [name for name in TABLES if baseline or name != "fleet"]
    if "fleet" in tables and not baseline:
        parser.error("--table fleet requires --baseline")
    if tables != ["fleet"] and not hermes:
        parser.error("every table except fleet requires the hermes program")
    # Hermes is on the PATH, so that profman's time includes finding it.
    os.environ["PATH"] = f"{hermes.parent}{os.pathsep}{os.defpath}" if hermes else os.defpath
    models = [SimulatedModel("m", num_ctx=65536), SimulatedModel("thinker")]
    models += [
        SimulatedModel(f"fleet{number}") for number in range(benchmark_fleet.FLEET_MODEL_COUNT)
    ]
    with ExitStack() as resources:
        directory = Path(tempfile.mkdtemp(prefix="bench-")).resolve()
        resources.callback(scratch_cleanup.purge_directory, directory)
        os.environ["XDG_CACHE_HOME"] = str(directory / "cache")
        server = resources.enter_context(Simulator(*models))
        context = BenchmarkContext(directory, server.url, str(hermes), arguments.repeats, baseline)
        print(f"{context.rules.description}.")
        if not context.rules.is_untested:
            print("A save does not rehearse on this build.")
        for name in tables:
            print()
            TABLES[name](context)


if __name__ == "__main__":
    main()
