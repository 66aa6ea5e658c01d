"""The fleets of `tests.benchmark`, and its table of `apply` and `capture` beside a baseline."""

import resource
import statistics
import sys
from typing import NamedTuple

COMMANDS = ("apply fleet.toml", "capture")
FLEET_MODEL_COUNT = 4
PROFILE_COUNT = 200
LARGE_PROFILE_COUNT = 2000
LAUNCHER_SCRIPT = """#!{python}
import sys
sys.path.insert(0, {source_tree!r})
from profman.__main__ import main
main()
"""


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self):
        return "{:.2f} s, {:.2f} s of CPU, {:.0f} MB".format(*self)


def build_fleet(url):
    """Return a fleet of 20 with its own temperature, turn limit and timeout for each profile."""
    personas = ("reasoner", "coder", "reviewer", "router")
    text = f'[defaults]\npreset = "reasoning"\nbase_url = "{url}"\n'
    for number in range(20):
        text += (
            f'[profiles.f{number}]\nmodel = "fleet{number % FLEET_MODEL_COUNT}"\n'
            f'persona = "{personas[number % len(personas)]}"\n'
            f"temperature = {(number + 1) / 25}\n"
            f"max_turns = {20 + number}\ntimeout = {300 + number}\n"
        )
    return text


def prepare_baseline_program(baseline, output_directory):
    """Return `baseline` if it is an executable, or else a launcher for that source tree."""
    if not baseline.is_dir():
        return str(baseline)
    if not (baseline / "profman/__main__.py").is_file():
        sys.exit(f"--baseline {baseline} is a directory without profman/__main__.py.")
    launcher = output_directory / "baseline-profman"
    launcher.write_text(LAUNCHER_SCRIPT.format(python=sys.executable, source_tree=str(baseline)))
    launcher.chmod(0o755)
    return str(launcher)


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_commands(scratch_home, program):
    """Run `COMMANDS` in order, and return the measurement of each."""
    measurements = {}
    for command in COMMANDS:
        initial_cpu_seconds = get_child_cpu_seconds()
        wall_seconds, peak_megabytes = scratch_home.run(program, command)
        cpu_seconds = get_child_cpu_seconds() - initial_cpu_seconds
        measurements[command] = Measurement(wall_seconds, cpu_seconds, peak_megabytes)
    return measurements


def compute_median(rounds, command):
    columns = zip(*(measurements[command] for measurements in rounds), strict=True)
    return Measurement(*map(statistics.median, columns))


def print_fleet_table(create_home, program, baseline_program, repeat_count):
    """Print the table. `create_home` takes a number of profiles, and returns a `ScratchHome`."""
    for warmed_program in (baseline_program, program):
        measure_commands(create_home(1), warmed_program)
    baseline_rounds = []
    current_rounds = []
    for _ in range(repeat_count):
        baseline_rounds.append(measure_commands(create_home(PROFILE_COUNT), baseline_program))
        current_rounds.append(measure_commands(create_home(PROFILE_COUNT), program))
    large = measure_commands(create_home(LARGE_PROFILE_COUNT), program)

    print(
        f"| Command | Baseline, {PROFILE_COUNT} profiles | Current, {PROFILE_COUNT} | Speedup "
        f"| Current, {LARGE_PROFILE_COUNT} |\n|---|--:|--:|--:|--:|"
    )
    for command in COMMANDS:
        baseline = compute_median(baseline_rounds, command)
        current = compute_median(current_rounds, command)
        wall_ratio = baseline.wall_seconds / current.wall_seconds
        cpu_ratio = baseline.cpu_seconds / current.cpu_seconds
        speedup = f"{wall_ratio:.1f}x, {cpu_ratio:.1f}x in CPU"
        print(
            f"| `{command}` | {baseline} | {current} | {speedup} | {large[command]} |", flush=True
        )
