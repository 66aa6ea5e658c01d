"""Rewrite the paths into a profile's directory that occur in a config or `.env`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

PathFilter = Callable[[str, tuple[str, ...]], bool]
"""Takes a key and the parts of its path relative to the directory. Returns whether to rewrite it."""

PathRewriter = Callable[[str, str], str]
"""Takes a key and its text. Returns the text with its paths rewritten."""

_HOME_ALIASES = ("~", "$HOME", "${HOME}", '"$HOME"', '"${HOME}"', "%USERPROFILE%", "${USERPROFILE}")


def create_path_rewriter(
    old_directory: Path, new_directory: Path, should_rewrite: PathFilter = lambda key, parts: True
) -> PathRewriter:
    """Return a function that rewrites paths under `old_directory` to `new_directory` in a text.

    Each path keeps its notation, such as `~` or backslashes. `should_rewrite` selects the paths.
    """
    common = Path(os.path.commonpath([old_directory, new_directory]))
    prefixes = "|".join(map(_build_path_pattern, _list_path_aliases(common)))
    tail = _build_path_pattern(
        "".join(f"/{part}" for part in old_directory.relative_to(common).parts)
    )
    pattern = re.compile(
        rf"""(?<![\w.~/\\-])((?:file://|sqlite:///)?(?:{prefixes})){tail}((?:[/\\][^\s"':;,]*)?)(?![\w.-])"""
    )

    def rewrite_paths(key: str, text: str) -> str:
        def rewrite_match(match: re.Match[str]) -> str:
            parts = tuple(part for part in re.split(r"[/\\]", match[2]) if part)
            if not should_rewrite(key, parts):
                return match[0]
            backslashes = re.search(r"\\+", match[0])
            separator = backslashes[0] if backslashes else "/"
            return separator.join([match[1], *new_directory.relative_to(common).parts]) + match[2]

        return pattern.sub(rewrite_match, text)

    return rewrite_paths


def _list_path_aliases(directory: Path) -> list[str]:
    """Return the notations of `directory`: literal, resolved, and relative to the home directory."""
    aliases = {directory.as_posix(), directory.resolve().as_posix()}
    if directory.is_relative_to(Path.home()):
        suffix = "".join(f"/{part}" for part in directory.relative_to(Path.home()).parts)
        aliases |= {home + suffix for home in _HOME_ALIASES}
    return sorted(aliases)


def _build_path_pattern(path: str) -> str:
    """Return a regular expression that matches `path` with slashes or backslashes."""
    return r"[/\\]+".join(map(re.escape, path.split("/")))
