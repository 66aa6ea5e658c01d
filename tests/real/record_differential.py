"""Print what a real Hermes sends for each differential case, as the recording that the tests replay.

bash .ci/isolated .venv/bin/python -m tests.real.record_differential ENVIRONMENT [PATTERN]
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests import differential
from tests.differential_cases import TOOLS
from tests.real.hermes import Hermes, stop_processes
from tests.support import Home


def record_cases(hermes, pattern):
    records = {}
    for case_name in [*differential.ROUTE_CASES, *TOOLS]:
        if not re.search(pattern, case_name):
            continue
        profile_name = f"case{len(records)}"
        with differential.start_servers() as servers, hermes.serve_profile(profile_name):
            if case_name in TOOLS:
                differential.write_toolset_case(hermes.home, profile_name, case_name, servers)
                record = differential.record_toolset_case(hermes, profile_name, servers)
            else:
                differential.write_route_case(hermes.home, profile_name, case_name, servers)
                record = differential.record_route_case(hermes, profile_name, case_name, servers)
        records[case_name] = record
        print(json.dumps({case_name: record}), file=sys.stderr)
    return records


def main(environment, pattern=""):
    with tempfile.TemporaryDirectory() as directory:
        home = Home(Path(directory, ".hermes"))
        try:
            records = record_cases(Hermes(Path(environment), home), pattern)
        finally:
            stop_processes(home)
    lines = (f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items())
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main(*sys.argv[1:])
