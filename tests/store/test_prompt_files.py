"""Tests of `profman.store.prompt_files`."""

import pytest

from profman.hermes.prompt import PromptAssets
from profman.store.prompt_files import measure_prompt_assets
from tests.fake_checkout import write_files
from tests.support import posix_only


def test_measure_prompt_assets_skips_nested_and_hidden_skills(tmp_path):
    names = ("a", "a/nested", "category/b", ".archive/c")
    write_files(tmp_path, {f"skills/{name}/SKILL.md": "x" for name in names})
    assert measure_prompt_assets(tmp_path).skill_count == 2


def test_measure_prompt_assets_counts_only_prompt_memories_in_selected_parts(tmp_path):
    paths = ("memories/MEMORY.md", "memories/USER.md", "memories/other.md", "skills/a/SKILL.md")
    write_files(tmp_path, dict.fromkeys(paths, "abc"))
    assert measure_prompt_assets(tmp_path, ["memories"]) == PromptAssets(0, 6, True)
    assert measure_prompt_assets(tmp_path, ["skills"]) == PromptAssets(1, 0, True)


def test_measure_prompt_assets_returns_zero_for_missing_directory(tmp_path):
    assert measure_prompt_assets(tmp_path / "absent") == PromptAssets(0, 0, True)


@pytest.mark.parametrize("marker", [".no-bundled-skills", "skills/.bundled_manifest"])
def test_marker_means_that_no_bundled_skills_are_pending(tmp_path, marker):
    write_files(tmp_path, {marker: ""})
    assert not measure_prompt_assets(tmp_path).awaits_bundled_skills


@posix_only
def test_linked_skills_are_counted_once_despite_cycle(tmp_path):
    write_files(tmp_path, {"shared/a/SKILL.md": "x", "skills/b/SKILL.md": "x"})
    (tmp_path / "skills/linked").symlink_to(tmp_path / "shared")
    (tmp_path / "shared/cycle").symlink_to(tmp_path / "skills")
    assert measure_prompt_assets(tmp_path).skill_count == 2
