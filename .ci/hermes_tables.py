"""Print the bundled tables for a checkout of Hermes: names, numbers and short defaults.

python .ci/hermes_tables.py CHECKOUT > profman/hermes/versions/tables/VERSION.json
"""

import json
import sys
from pathlib import Path

from profman.store.hermes_code.tables import read_tables


def format_table(name, table):
    rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    return f'"{name}": {{\n{rows}\n}}'


def main():
    checkout = Path(sys.argv[1])
    tables, _ = read_tables(checkout, checkout / "plugins")
    body = ",\n".join(format_table(name, table) for name, table in tables.items() if table)
    print(f"{{\n{body}\n}}")


main()
