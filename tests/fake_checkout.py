"""The source files of a minimal Hermes installation."""

import json

from profman.hermes.versions.releases import BASELINE_COMMIT
from tests.support import CURRENT_HERMES_VERSION

DEFAULTS = """
from hermes_cli.parts import Section, create_task, LIMIT
DEFAULT_CONFIG: dict = {
    "_config_version": 59,
    "novel": {"size": 3, "path": compute(), "limit": LIMIT},
    "database": Section.defaults(),
    "auxiliary": {"juggler": create_task(7, retries=2), "vision": {**create_task(9)}},
}
"""
PARTS = """
import copy
LIMIT = 2 * 1024
def create_task(timeout, *, provider="auto", **extra):
    task = {"provider": provider, "timeout": timeout}
    task.update(extra)
    return task
class Field:
    name: str
    default: object
class Base:
    @classmethod
    def defaults(cls):
        return {field.name: copy.deepcopy(field.default) for field in cls.FIELDS}
class Section(Base):
    SECTION_PATH = ("database",)
    FIELDS = (Field("mode", "wal", choices=frozenset({"wal", "delete"})),)
"""
PROVIDER = 'NewProfile(name="newco", aliases=("nc",), env_vars=("NEWCO_KEY",), base_url="https://n.example")'
CODE = {
    "hermes_cli/__init__.py": '__version__ = "0.1.0"\nraise SystemExit',
    "hermes_cli/config_defaults.py": DEFAULTS,
    "hermes_cli/parts.py": PARTS,
    "hermes_cli/config_schema.py": PARTS,
    "pyproject.toml": '[project]\nversion = "1.0.6"',
}
LATER_CONFIG = {"hermes_cli/config_defaults.py": DEFAULTS.replace("59", "69")}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def create_stamp(**fields):
    stamp = {
        "baseVersion": CURRENT_HERMES_VERSION,
        "commit": BASELINE_COMMIT,
        "distance": 0,
    } | fields
    return {"install-stamp.json": json.dumps(stamp)}


def write_code(directory):
    return write_files(directory, CODE | create_stamp())
