"""Find and measure the files that Hermes includes in a profile's prompt."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from profman.hermes import layout
from profman.hermes.prompt import PromptAssets

ASSET_DIRECTORIES = ("skills", "memories")
SKILL_FILE = "SKILL.md"

_MEMORY_FILES = ("memories/MEMORY.md", "memories/USER.md")
_CATEGORY_FILE = "DESCRIPTION.md"
_BUNDLED_MANIFEST = "skills/.bundled_manifest"
"""Lists the bundled skills that Hermes has copied, so that it does not restore a deleted one."""
_CONTROL_FILES = (
    layout.MANIFEST,
    layout.NO_SKILLS,
    _BUNDLED_MANIFEST,
    "skills/.curator_suppressed",
)


def measure_prompt_assets(
    directory: Path, parts: Collection[str] = ASSET_DIRECTORIES
) -> PromptAssets:
    """Return the skill count and memory size of the profile in `directory`.

    Only the subdirectories in `parts` are counted, since a clone may exclude one.
    """
    skill_count = 0
    is_seeded = (directory / layout.NO_SKILLS).exists()
    if "skills" in parts:
        skill_count = sum(path.name == SKILL_FILE for path in _iter_skill_files(directory))
        is_seeded = is_seeded or (directory / _BUNDLED_MANIFEST).exists()
    memory_bytes = 0
    if "memories" in parts:
        memory_files = [directory / name for name in _MEMORY_FILES]
        memory_bytes = sum(file.stat().st_size for file in memory_files if file.is_file())
    return PromptAssets(skill_count, memory_bytes, awaits_bundled_skills=not is_seeded)


def list_prompt_files(directory: Path) -> list[Path]:
    """Return the files in `directory` from which Hermes builds the memories and the skill index."""
    fixed_paths = [directory / name for name in (*_MEMORY_FILES, *_CONTROL_FILES)]
    return [path for path in (*fixed_paths, *_iter_skill_files(directory)) if path.is_file()]


def list_asset_paths(directory: Path) -> list[Path]:
    """Return the paths whose times date the memories and the skill index of a profile.

    They include the directories and broken links that a removed file leaves behind.
    """
    paths = [directory / name for name in (*ASSET_DIRECTORIES, *_MEMORY_FILES)]
    paths += list_prompt_files(directory)
    for parent, file_names in _walk_skill_directories(directory):
        if SKILL_FILE in file_names:
            paths.append(parent / SKILL_FILE)
        else:
            paths.append(parent)
            paths += [parent / name for name in file_names if not (parent / name).exists()]
    return paths


def _iter_skill_files(directory: Path) -> Iterator[Path]:
    """Yield each skill's main file and each category's description."""
    for parent, file_names in _walk_skill_directories(directory):
        if SKILL_FILE in file_names:
            yield parent / SKILL_FILE
        elif _CATEGORY_FILE in file_names:
            yield parent / _CATEGORY_FILE


def _walk_skill_directories(directory: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each directory that is searched for a skill, and its files. Links are followed once."""
    visited = set()
    for parent, subdirectories, file_names in os.walk(directory / "skills", followlinks=True):
        status = os.stat(parent)
        if (status.st_dev, status.st_ino) in visited:
            subdirectories.clear()
            continue
        visited.add((status.st_dev, status.st_ino))
        yield Path(parent), file_names
        if SKILL_FILE in file_names:
            subdirectories.clear()
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
