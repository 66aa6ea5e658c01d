"""An index of the secrets of every profile in a root, for finding them in exported content."""

import base64
import binascii
import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from profman.findings import ProfmanError
from profman.formats import envfile, keypath, secrettext, yamlsections, yamltree
from profman.formats.section_cache import cache_by_section
from profman.hermes import file_kinds, layout, secrets
from profman.hermes.file_kinds import FileKind, RelativePath
from profman.hermes.rules import HermesRules
from profman.profile import MAX_BYTES, Profile
from profman.store import trash, trees
from profman.store.root import Root

_STORE_KINDS = (
    FileKind.CREDENTIAL,
    FileKind.OAUTH,
    FileKind.MESSAGING,
    FileKind.MACHINE_STATE,
    FileKind.BACKUP,
)
_MAX_STORE_ENTRIES = 500
"""Bounds the breadth-first walk of one store, such as a browser profile."""
_SHARED_DIRECTORIES = ("skills", "skins", "memories", *layout.CODE_DIRECTORIES)
"""An export may contain these, so the search for credential stores in them is unbounded."""
_BASIC_CREDENTIALS = re.compile(rb"Basic +([A-Za-z0-9+/]{4,}=*)")
_WORD_SIZE = 4
_MIN_TOKEN_LENGTH = 6
_SWITCH_VALUES = ("true", "false", "auto", "null", "none")
_SECRET_LABEL = rb"(?i:pass(?:word|wd|phrase)?|secret|token|api.?key)(?:\W{1,6}is)?\W{1,6}"


class SecretIndex:
    """Searches for many secrets in one pass."""

    def __init__(self, values: Iterable[str]) -> None:
        # Wherever a secret starts, one of the last four 4-byte words in it is aligned.
        self._encodings_by_word: defaultdict[int, set[tuple[bytes, str]]] = defaultdict(set)
        self._weak_secrets: list[bytes] = []
        for value in values:
            if value.lower() in _SWITCH_VALUES:
                continue
            if not secrettext.is_distinctive(value):
                self._weak_secrets.append(value.encode(errors="replace"))
                continue
            for encoded in _list_encodings(value):
                for offset in range(_WORD_SIZE):
                    word = encoded[: len(encoded) - offset][-_WORD_SIZE:]
                    self._encodings_by_word[memoryview(word).cast("I")[0]].add((encoded, value))

    @property
    def is_empty(self) -> bool:
        return not (self._encodings_by_word or self._weak_secrets)

    def find_secrets(self, content: bytes) -> dict[bytes, str]:
        """Return each secret in `content`, by the bytes that encode it there."""
        if self.is_empty:
            return {}
        words = memoryview(content)[: len(content) - len(content) % _WORD_SIZE].cast("I")
        candidates: set[tuple[bytes, str]] = set()
        for word in self._encodings_by_word.keys() & words:
            candidates |= self._encodings_by_word[word]
        matches = {encoded: value for encoded, value in candidates if encoded in content}
        for secret in self._weak_secrets:
            if secret not in content:
                continue
            for match in re.finditer(_build_weak_secret_pattern(secret), content):
                matches[match[0]] = match[0].decode(errors="replace")
        for match in _BASIC_CREDENTIALS.finditer(content):
            if _decode_basic_password(match[1]) in self._weak_secrets:
                matches[match[1]] = match[1].decode()
        return matches

    def attach_secrets(self, profile: Profile) -> Profile:
        """Return `profile` with the root's secrets that occur in it counted as stored secrets."""
        contents = [content or b"" for content in profile.contents.values()]
        contents.append(b"\n".join(_encode_leaves(profile.config)))
        contents.append(_read_small_file(profile.path / layout.DESCRIPTION))
        matches = self.find_secrets(b"\n".join(contents))
        root_secrets = {*matches.values(), *(text.decode(errors="replace") for text in matches)}
        attributes = {
            attribute.name: getattr(profile, attribute.name) for attribute in fields(profile)
        }
        return _SharedProfile(**attributes, root_secrets=frozenset(root_secrets))


@cache_by_section
def _encode_leaves(config: dict[Any, Any]) -> Iterator[bytes]:
    """Yield the paths and the parsed values of `config`, which YAML may have escaped or folded."""
    lines = [f"{path}\n{value}" for path, value in keypath.list_leaves(config)]
    yield "\n".join(lines).encode(errors="replace")


@dataclass(frozen=True)
class _SharedProfile(Profile):
    root_secrets: frozenset[str] = field(default=frozenset(), repr=False)

    @cached_property
    def stored_secrets(self) -> dict[str, str]:
        return dict.fromkeys(self.root_secrets, "") | super().stored_secrets

    @cached_property
    def inline_secrets(self) -> list[secrets.SecretMatch]:
        return list(secrets.find_secrets(self.config, known=self.stored_secrets))


def read_secret_index(root: Root) -> SecretIndex:
    """Index the secrets of live and trashed profiles, including those whose files do not parse."""
    directories = [root.path, *sorted(root.profiles.glob("[!.]*/")), *trash.list_directories(root)]
    settings: set[tuple[bytes, bytes]] = set()
    stores: set[bytes] = set()
    suspect_contents: set[bytes] = set()
    for directory in directories:
        config = _read_small_file(directory / layout.CONFIG)
        settings.add((config, _read_small_file(directory / layout.DOTENV)))
        nested = _find_nested_stores(root, directory)
        suspect_contents.update(map(_read_small_file, nested.suspect_files))
        for path in (*_list_store_files(root, directory), *nested.store_files):
            if path.name.startswith(layout.DOTENV) or path.suffix == layout.DOTENV:
                settings.add((b"", _read_small_file(path)))
            else:
                stores.add(_read_small_file(path))
    values = secrets.list_dotenv_secrets(root.overlay.merge_dotenv({}), {})
    for config, dotenv in settings:
        values += _list_settings_secrets(config, dotenv)
    for content in stores:
        with suppress(UnicodeDecodeError):  # an encrypted store or a database
            values += secrets.list_store_secrets(content.decode("utf-8-sig"))
    for content in suspect_contents:
        text = content.decode(errors="replace")
        values += [text[start:end].strip() for start, end, _ in secrettext.find_named_secrets(text)]
    return SecretIndex(set(values))


def _list_settings_secrets(config_content: bytes, dotenv_content: bytes) -> list[str]:
    text = config_content.decode("utf-8-sig", errors="replace")
    config: Any = {}
    try:
        config = yamlsections.load_sections(text) or yamltree.load_yaml(text, layout.CONFIG) or {}
        values = secrets.list_data_secrets(config)
    except ProfmanError:
        values = secrets.list_store_secrets(text)
    with suppress(ProfmanError):  # not text
        dotenv = envfile.parse_dotenv(envfile.decode_dotenv(dotenv_content, layout.DOTENV), {})
        values += secrets.list_dotenv_secrets(dotenv, config)
    return values


def _list_store_files(root: Root, directory: Path) -> Iterator[Path]:
    for path in _list_entries(directory):
        if path.name in (layout.CONFIG, layout.DOTENV, "backups", "state-snapshots"):
            continue
        kind = file_kinds.classify_path(root.rules, (path.name,), is_root=directory == root.path)
        if kind in _STORE_KINDS:
            yield from _walk_store(path)
        elif kind is not FileKind.DATA:
            continue
        elif path.suffix == ".json" or file_kinds.is_unknown_credential(root.rules, path.name):
            yield from _walk_store(path)
        elif path.name not in (*layout.PROFILE_DIRECTORIES, *_SHARED_DIRECTORIES):
            yield from path.glob("*.json")  # the settings of a memory provider, selected or not
    for nested_path in root.rules.file_lists["credential_paths"]:
        if "/" in nested_path and os.path.isfile(f"{directory}/{nested_path}"):
            yield directory / nested_path


@dataclass
class _NestedStores:
    store_files: list[Path] = field(default_factory=list)
    suspect_files: list[Path] = field(default_factory=list)
    """These are credential stores only if they assign a real value to a secret's name."""


def _find_nested_stores(root: Root, directory: Path) -> _NestedStores:
    """Find the credential stores below the data directories of the profile in `directory`."""
    rules = root.rules
    nested = _NestedStores()

    def is_store(parts: RelativePath) -> bool:
        return _is_store_name(rules, parts[-2], parts[-1])

    def is_pruned(parts: RelativePath) -> bool:
        return parts[-1] in layout.DEPENDENCY_DIRECTORIES or is_store(parts)

    for path in filter(Path.is_dir, _list_entries(directory)):
        kind = file_kinds.classify_path(rules, (path.name,), is_root=directory == root.path)
        if kind is not FileKind.DATA:
            continue
        entries = trees.walk_entries(path, (path.name,), is_pruned)
        if path.name not in _SHARED_DIRECTORIES:
            entries = islice(entries, _MAX_STORE_ENTRIES)
        for parts, entry in entries:
            if is_store(parts):
                nested.store_files += _walk_store(Path(entry.path))
            elif _is_suspect_name(rules, entry.name):
                nested.suspect_files.append(Path(entry.path))
    return nested


@lru_cache(maxsize=16_384)
def _is_store_name(rules: HermesRules, parent_name: str, name: str) -> bool:
    if f"{parent_name}/{name}".casefold() in rules.file_lists["credential_names"]:
        return True
    return file_kinds.is_credential_name(rules, name)


_is_suspect_name = lru_cache(maxsize=16_384)(file_kinds.has_suspect_name)


def _walk_store(store: Path) -> Iterator[Path]:
    """Yield the files of `store`. Of a tool's HOME, only the dotfiles are credential stores."""
    queue = deque([store])
    if store.name == "home":
        queue = deque(path for path in _list_entries(store) if path.name.startswith("."))
    if store.name == ".git":
        queue = deque([store / "config"])  # a commit hash in `refs/` would match as a bare token
    for _ in range(_MAX_STORE_ENTRIES):
        if not queue:
            return
        path = queue.popleft()
        if path.is_dir():
            queue += _list_entries(path)
        else:
            yield path


def _list_entries(directory: Path) -> list[Path]:
    try:
        return sorted(directory.iterdir())
    except OSError:
        return []


def _read_small_file(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            return path.read_bytes()
    return b""


def _build_weak_secret_pattern(secret: bytes) -> bytes:
    """Match a short token as a whole word, and a plain word or number only after a secret's name."""
    pattern = re.escape(secret) + rb"(?![\w-])"
    if len(secret) >= _MIN_TOKEN_LENGTH and not secret.isalpha() and not secret.isdigit():
        return rb"(?<![\w-])" + pattern
    return _SECRET_LABEL + pattern


def _list_encodings(value: str) -> set[bytes]:
    plain = value.encode(errors="replace")
    return {
        plain,
        value.encode("utf-16-le", errors="replace"),
        quote(plain, safe="").encode(),
        json.dumps(value)[1:-1].encode(),
        plain.hex().encode(),
        *_list_base64_fragments(plain),
    }


def _list_base64_fragments(plain: bytes) -> Iterator[bytes]:
    """Yield the base64 characters that depend only on `plain`, at each of its three alignments."""
    for offset in range(3):
        padded = bytes(offset) + plain
        start = (offset * 8 + 5) // 6
        end = len(padded) * 8 // 6
        yield base64.b64encode(padded)[start:end]
        yield base64.urlsafe_b64encode(padded)[start:end]


def _decode_basic_password(credentials: bytes) -> bytes | None:
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except binascii.Error:
        return None
