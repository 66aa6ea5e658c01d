"""Tests of `profman.features.results`."""

from pathlib import Path

from profman.features.results import write_file
from profman.pipeline.context import Context, Options
from tests.support import assert_rejected


def test_write_file_requires_force_only_for_different_content(home):
    path = Path("fleet.toml")
    path.write_text("old")
    context = Context(Options(home.path))
    assert write_file(context, "old", path, []).path == "fleet.toml"
    with assert_rejected("file-exists"):
        write_file(context, "new", path, [])
    assert path.read_text() == "old"
    write_file(Context(Options(home.path, force=True)), "new", path, [])
    assert path.read_text() == "new"


def test_write_file_in_dry_run_returns_text_without_writing(home):
    result = write_file(Context(Options(home.path, dry_run=True)), "text", Path("fleet.toml"), [])
    assert (result.text, result.dry_run) == ("text", True)
    assert not Path("fleet.toml").exists()
