"""Create and inspect the change history."""

import zlib
from base64 import b64decode

import yaml


def rewrite_config(home, name, **sections):
    """Rewrite `config.yaml` with `sections` merged in and without comments, as Hermes does."""
    (home.get_directory(name) / "config.yaml").write_text(
        yaml.safe_dump(home.read_config(name) | sections)
    )


def read_history_bytes(home):
    files = (home.path / ".profman/history").glob("*/.env")
    return b"".join(zlib.decompress(b64decode(f.read_bytes().partition(b"=")[2])) for f in files)


def create_edited_profiles(offline, home):
    """Change `liam` and then `nemo`, and return the directory of `nemo`."""
    for name in ("liam", "nemo"):
        home.create_profile(name, "# mine\ntimezone: UTC\n")
        offline.set_config(name, "agent.max_turns", 5)
    return home.get_directory("nemo")
