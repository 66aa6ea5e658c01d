"""Classify the files of a profile, for a clone, an export or an import.

A path is a tuple of names, relative to the profile's directory. Comparison ignores case.
"""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum

from profman.formats.text import format_list
from profman.hermes import layout, secrets
from profman.hermes.rules import HermesRules

RelativePath = tuple[str, ...]


class FileKind(StrEnum):
    """A category of profile file. The value is its label in reports."""

    INTERNAL = "locks and other profiles"
    RUNTIME = "runtime files"
    INSTALLATION = "Hermes's installation"
    CRON = "cron jobs"
    HISTORY = "chat history"
    BACKUP = "backups"
    OAUTH = "OAuth grants"
    MESSAGING = "messaging logins"
    MACHINE_STATE = "gateway and machine state"
    CREDENTIAL = "credentials"
    DATA = "other files"


_SUMMARIZED_KINDS = (FileKind.RUNTIME, FileKind.CRON, FileKind.HISTORY)
"""A report gives only the label of these, for the paths that are known to be Hermes's."""
_MAX_LISTED_PATHS = 100

_TEMPORARY_NAME = re.compile(r"__pycache__|.*\.(sock|tmp|pyc|pyo)")
_PLUGIN_STAGING_PATH = re.compile(r"plugins/\.(install|update|remove)-(?!.*\.json$).*")
_LOCK_NAME = r"(\..*|auth|gateway|.*\.(json|ya?ml|toml|db|md))\.lock"
"""The lock files of Hermes and profman. A package manager's, such as `uv.lock`, is user data."""
_OAUTH_NAME = r"\.?[\w-]*(oauth|[_-]token|[_-]jwt)[\w-]*\.json"
_AMBIGUOUS_PATH = re.compile(
    r".*\.(sock|tmp|pyc|pyo|pid)|gateway[._].*|state\.db.+"
    rf"|(?!(image|audio|document)_cache$).*_cache|{_OAUTH_NAME}"
)
"""The patterns that may match a user's file as well as one of Hermes's."""
_TOP_LEVEL_PATTERNS = {
    FileKind.INTERNAL: rf"\.profman|active_profile|\.managed|{_LOCK_NAME}",
    FileKind.MACHINE_STATE: r"gateway-connection.*",
    FileKind.RUNTIME: r"gateway[._].*|processes\.json|.*\.pid|logs|cache|.*_cache",
    FileKind.CRON: r"cron",
    FileKind.HISTORY: r"state\.db.*|sessions|checkpoints",
    FileKind.BACKUP: r"backups|state-snapshots|(\.env|config\.yaml|auth\.json)[.~_-].*",
    FileKind.MESSAGING: (
        r"pairing|platforms|gateway|whatsapp|weixin|matrix|channel_(directory|aliases)\.json"
        r"|webhook_subscriptions\.json"
    ),
    FileKind.OAUTH: rf"mcp-tokens|auth|{_OAUTH_NAME}",
}


def classify_path(rules: HermesRules, path: RelativePath, *, is_root: bool) -> FileKind:
    """Return the kind of `path`. `is_root` is true for the profile `default`."""
    names = tuple(name.casefold() for name in path)
    lists = rules.file_lists
    if is_root and names[0] == "profiles":
        return FileKind.INTERNAL
    if is_root and names[0] in lists["installation_paths"]:
        return FileKind.INSTALLATION
    if _is_temporary(names):
        return FileKind.RUNTIME
    if kind := _classify_top_level_name(rules, names[0]):
        return kind
    if _is_inside_directory(names, lists["process_paths"]):
        return FileKind.RUNTIME
    if _is_inside_directory(names, lists["history_paths"]):
        return FileKind.MACHINE_STATE
    if _is_inside_directory(names, lists["credential_paths"]) or _has_credential_name(rules, names):
        return FileKind.CREDENTIAL
    return FileKind.DATA


def is_unknown_credential(rules: HermesRules, name: str) -> bool:
    """Return whether the top-level `name` suggests a credential that Hermes does not list."""
    if name.casefold() in rules.file_lists["credential_paths"]:
        return False
    pattern = rf"{secrets.SECRET_FILE}|{secrets.SUSPECT_FILE}|.*[._-](token|secret)s?"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


def is_credential_name(rules: HermesRules, name: str) -> bool:
    """Return whether a file or directory called `name` is a credential store at any depth."""
    return _has_credential_name(rules, (name.casefold(),))


def has_suspect_name(rules: HermesRules, name: str) -> bool:
    """Return whether a file called `name` is a credential store if it contains a named secret."""
    is_store_copy = name.casefold() in rules.file_lists["credential_paths"]
    return is_store_copy or bool(re.fullmatch(secrets.SUSPECT_FILE, name, re.IGNORECASE))


def format_paths(rules: HermesRules, paths_by_kind: Mapping[FileKind, Iterable[str]]) -> list[str]:
    """Return report phrases for the paths of each file kind.

    A path that may be user-created is always listed.
    """
    phrases = []
    for kind in FileKind:
        if kind is FileKind.INTERNAL:
            continue
        known_paths = []
        ambiguous_paths = []
        for path in paths_by_kind.get(kind, ()):
            if kind is not FileKind.DATA and _is_ambiguous_path(rules, path.casefold()):
                ambiguous_paths.append(path)
            else:
                known_paths.append(path)
        if known_paths and kind in _SUMMARIZED_KINDS:
            phrases.append(kind.value)
        elif known_paths:
            phrases.append(f"{kind} ({format_list(known_paths, _MAX_LISTED_PATHS)})")
        if ambiguous_paths:
            listed_paths = format_list(ambiguous_paths, _MAX_LISTED_PATHS)
            phrases.append(f"files named like {kind} ({listed_paths})")
    return phrases


def _is_ambiguous_path(rules: HermesRules, path: str) -> bool:
    """Return whether only a wildcard classifies `path`, and none of Hermes's lists."""
    if any(path in paths for paths in rules.file_lists.values()):
        return False
    return bool(_AMBIGUOUS_PATH.fullmatch(path)) or _has_platform_prefix(rules, path)


def _has_platform_prefix(rules: HermesRules, name: str) -> bool:
    return name.startswith(tuple(f"{platform}_" for platform in rules.platforms))


def _classify_top_level_name(rules: HermesRules, name: str) -> FileKind | None:
    if name == layout.AUTH:
        return FileKind.CREDENTIAL
    for kind, pattern in _TOP_LEVEL_PATTERNS.items():
        if re.fullmatch(pattern, name):
            return kind
    if _has_platform_prefix(rules, name):
        return FileKind.MESSAGING
    return None


def _is_temporary(names: RelativePath) -> bool:
    if names[:2] == ("runtime", "provider-plugins"):
        return True
    if _PLUGIN_STAGING_PATH.fullmatch("/".join(names[:2])):
        return True
    return any(map(_TEMPORARY_NAME.fullmatch, names))


def _is_inside_directory(names: RelativePath, directories: frozenset[str]) -> bool:
    return any("/".join(names[:length]) in directories for length in range(1, len(names) + 1))


def _has_credential_name(rules: HermesRules, names: RelativePath) -> bool:
    """Return whether `names` ends with a credential store's path, such as `.config/gh`."""
    suffixes = ("/".join(names[start:]) for start in range(len(names)))
    if not rules.file_lists["credential_names"].isdisjoint(suffixes):
        return True
    return bool(re.fullmatch(secrets.SECRET_FILE, names[-1]))
