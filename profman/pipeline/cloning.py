"""Select the files of a clone, copy them, and report the omitted ones."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import build_warning
from profman.formats.text import format_list
from profman.hermes import auth_store, channels, file_kinds, layout, soul
from profman.hermes.file_kinds import FileKind, RelativePath
from profman.pipeline import path_relocation
from profman.planning import clone
from profman.planning.draft import Draft
from profman.profile import FILES, MAX_BYTES
from profman.store import files, paths, trees

_COPIED_KINDS = (FileKind.DATA, FileKind.CREDENTIAL)
_SHARED_KINDS = (FileKind.INTERNAL, FileKind.INSTALLATION, FileKind.RUNTIME)
"""Paths to files of these kinds are not relocated, except paths to the logs."""
_MIN_TOKEN_LENGTH = 12
_MAX_LISTED_NAMES = 100


class CloneOptions(NamedTuple):
    """The optional parts of the source that a clone copies, and the clone's description."""

    clone_all: bool = False
    channels: bool = False
    memories: bool = True
    skills: bool = True
    description: str | None = None


class ProfileCloner:
    """Plans and copies the files that `draft` gets from its source, other than `FILES`."""

    def __init__(self, draft: Draft, options: CloneOptions) -> None:
        self._draft = draft
        self._options = options
        self._source = draft.base.path
        self._memory_provider = layout.get_memory_provider(
            draft.settings.expand_variables(draft.config)
        )
        self._omitted: defaultdict[FileKind, list[str]] = defaultdict(list)
        self._needs_clone_all: list[str] = []
        self._auth_content: bytes | None = None
        self.parts: list[str] = []
        """The top-level names that are copied."""

    def plan_files(self) -> None:
        """Select `parts`, edit the draft, and add the findings to it."""
        draft = self._draft
        removed_settings = clone.remove_root_settings(draft)
        if not self._options.channels:
            removed_settings += clone.strip_channels(draft)
        if self._source.is_dir():
            for name in sorted(set(os.listdir(self._source)) - set(FILES)):
                self._select_entry(name)
        self._record_nested_omissions()
        self._report_omissions(removed_settings)
        self._report_stale_paths()
        draft.set_variable("HERMES_HOME", None)
        draft.set_variable("HERMES_PROFILE", None)
        draft.state.replaceable_persona = ""
        if draft.persona:
            draft.state.replaceable_persona = soul.compute_persona_digest(
                draft.persona.decode(errors="replace")
            )
        move_paths = paths.create_path_rewriter(self._source, draft.path, self._check_path)
        path_relocation.relocate_settings(draft, move_paths)

    def copy_files(self, staged: Path, final: Path) -> None:
        """Copy `parts` into the `staged` directory, with paths relocated to the `final` one."""
        trees.copy_entries(staged, self._source, self.parts, final, self._is_runtime_file)
        for path in self._draft.rules.file_lists["cloned_paths"]:
            is_cached = self._classify_entry(tuple(path.split("/"))) is FileKind.RUNTIME
            if is_cached and (content := files.read_bytes(self._source / path)):
                files.write_bytes(staged / path, content)
        if self._auth_content:
            files.write_bytes(staged / layout.AUTH, self._auth_content)
        move_paths = paths.create_path_rewriter(
            self._source, final, lambda _, path: self._is_relocated(path)
        )
        for step in path_relocation.relocate_json_files(staged, self._memory_provider, move_paths):
            files.write_bytes(step.path, step.after or b"")

    def _classify_entry(self, path: RelativePath) -> FileKind:
        is_root = self._draft.base.name == layout.DEFAULT
        return file_kinds.classify_path(self._draft.rules, path, is_root=is_root)

    def _is_runtime_file(self, path: RelativePath) -> bool:
        return self._classify_entry(path) is FileKind.RUNTIME

    def _select_entry(self, name: str) -> None:
        """Add the top-level entry `name` to `parts`, or record why it is omitted."""
        kind = self._classify_entry((name,))
        is_requested = self._get_requested_parts().get(name)
        if name == layout.AUTH:
            self._select_api_keys()
        elif kind is FileKind.MESSAGING and self._options.channels:
            self.parts.append(name)
        elif kind not in _COPIED_KINDS or is_requested is False:
            self._record_omission(kind, name)
        elif is_requested:
            self.parts.append(name)
        elif self._is_unsafe_to_copy(name):
            self._record_omission(FileKind.CREDENTIAL, name)
        elif self._options.clone_all:
            self.parts.append(name)
        elif trees.has_content(self._source / name):
            self._needs_clone_all.append(name)

    def _get_requested_parts(self) -> dict[str, bool]:
        requested = {"plugins": True}
        if self._memory_provider:
            requested[self._memory_provider] = True
            requested[f"{self._memory_provider}.json"] = True
        requested["skills"] = self._options.skills
        requested[layout.NO_SKILLS] = self._options.skills
        requested["memories"] = self._options.memories
        return requested

    def _select_api_keys(self) -> None:
        if self._draft.base.name == layout.DEFAULT and not self._options.clone_all:
            return  # every profile reads the root's auth.json
        if content := files.read_bytes(self._source / layout.AUTH):
            store = auth_store.remove_oauth_grants(content)
            self._auth_content = store.content
            if store.is_incomplete:
                self._omitted[FileKind.OAUTH].append(f"those in {layout.AUTH}")

    def _is_unsafe_to_copy(self, name: str) -> bool:
        """Return whether `name` contains a credential that the clone must not share."""
        path = self._source / name
        if name == "vault":
            # The copy would share the source's keychain entry, which either profile may delete.
            return (path / "vault.keyref").exists() and not (path / "vault.key").exists()
        if file_kinds.is_unknown_credential(self._draft.rules, name):
            return True
        if self._options.channels or not self._options.clone_all:
            return False
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return False
        content = path.read_bytes()
        tokens = channels.find_bot_tokens(self._draft.base.settings)
        return any(
            len(token) >= _MIN_TOKEN_LENGTH and token.encode() in content for token in tokens
        )

    def _record_omission(self, kind: FileKind, name: str) -> None:
        if kind is FileKind.INTERNAL or trees.has_content(self._source / name):
            self._omitted[kind].append(name)

    def _record_nested_omissions(self) -> None:
        for name in self.parts:
            for path, _ in trees.walk_entries(self._source / name, (name,), self._is_runtime_file):
                if self._is_runtime_file(path):
                    self._omitted[FileKind.RUNTIME].append("/".join(path))

    def _report_stale_paths(self) -> None:
        move_paths = paths.create_path_rewriter(
            self._source, self._draft.path, lambda _, path: not self._is_shared(path)
        )
        names = [layout.SOUL, *self.parts]
        self._draft.findings += path_relocation.check_stale_paths(
            self._source, names, self._memory_provider, self._source, move_paths
        )

    def _report_omissions(self, removed_settings: list[str]) -> None:
        phrases = file_kinds.format_paths(self._draft.rules, self._omitted)
        if removed_settings:
            phrases.insert(0, f"settings ({format_list(removed_settings, _MAX_LISTED_NAMES)})")
        sentences = []
        if phrases:
            sentences.append(f"Not copied from {self._draft.base.name}: {'; '.join(phrases)}.")
        if self._needs_clone_all:
            sentences.append(
                f"Only --clone-all copies {format_list(self._needs_clone_all, _MAX_LISTED_NAMES)}."
            )
        if sentences:
            self._draft.add_note(FindingCode.CLONE_LEFT_OUT, " ".join(sentences))

    def _is_shared(self, path: RelativePath) -> bool:
        return bool(path) and path[0] != "logs" and self._classify_entry(path[:1]) in _SHARED_KINDS

    def _is_relocated(self, path: RelativePath) -> bool:
        if self._is_shared(path):
            return False
        if not path or path[0] in (*self.parts, *FILES):
            return True
        return path[0] in layout.PROFILE_DIRECTORIES and not self._source.joinpath(*path).is_file()

    def _check_path(self, key: str, path: RelativePath) -> bool:
        """Return whether the `path` in the setting `key` moves. Warn if its file is not copied."""
        is_relocated = self._is_relocated(path)
        if not is_relocated and not self._is_shared(path):
            message = f"{key} still references a file of {self._draft.base.name}."
            fix = "Copy that file, or use --clone-all."
            self._draft.findings.append(build_warning(FindingCode.CLONE_LEFT_OUT, message, fix))
        return is_relocated
