"""Tests of `profman.store.paths`."""

from pathlib import Path

import pytest

from profman.store.paths import create_path_rewriter


@pytest.mark.parametrize(
    "template",
    [
        "~/profiles/%s",
        "cat $HOME/profiles/%s/a.txt",
        "~\\profiles\\%s\\a",
        "sqlite:///~/profiles/%s/a.db",
    ],
)
def test_path_rewriter_keeps_path_notation(template):
    rewrite_paths = create_path_rewriter(Path.home() / "profiles/old", Path.home() / "profiles/new")
    assert rewrite_paths("key", template % "old") == template % "new"


@pytest.mark.parametrize("template", ["%s/old-2/a", "%s/older", "%s/old.bak", "/backup%s/old"])
def test_path_rewriter_skips_other_directory_with_similar_path(tmp_path, template):
    text = template % tmp_path.as_posix()
    assert create_path_rewriter(tmp_path / "old", tmp_path / "new")("key", text) == text


def test_path_rewriter_applies_filter_to_each_path():
    rewrite_paths = create_path_rewriter(
        Path.home() / "old", Path.home() / "new", lambda key, parts: parts[0] == key
    )
    assert rewrite_paths("skills", "~/old/skills/a:~/old/logs") == "~/new/skills/a:~/old/logs"
