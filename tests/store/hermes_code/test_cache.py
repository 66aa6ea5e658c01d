"""Invalidation of the cache of parsed source files."""

from profman.store.hermes_code import tables
from tests.fake_checkout import PARTS, write_files


def test_source_cache_reparses_file_only_after_change(offline, home, checkout, monkeypatch):
    calls = []
    read_tables = tables.read_tables
    monkeypatch.setattr(tables, "read_tables", lambda *args: calls.append(1) or read_tables(*args))
    home.create_profile("p")
    for _ in range(2):
        assert offline.get_config("p", "novel.limit").value == 2048
    assert len(calls) == 1
    write_files(checkout, {"hermes_cli/parts.py": PARTS.replace("2 * 1024", "5")})
    assert offline.get_config("p", "novel.limit").value == 5
