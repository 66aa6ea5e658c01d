"""Select the files of a profile that an export may include."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from profman.archives import compression, tar_format
from profman.archives.tar_format import ArchiveMember, Members
from profman.formats import secrettext
from profman.hermes import file_kinds, layout, secrets
from profman.hermes.file_kinds import FileKind, RelativePath
from profman.profile import FILES, Profile
from profman.store import trees
from profman.store.secret_index import SecretIndex

_EXPORTED_NAMES = (
    *(layout.SOUL, layout.DESCRIPTION, layout.NO_SKILLS, "skills", "skins"),
    *layout.CODE_DIRECTORIES,
)


@dataclass
class ExportSelection:
    """The files to export from one profile, and the paths that are excluded."""

    members: Members = field(default_factory=dict)
    redacted: list[str] = field(default_factory=list)
    """The files in exported directories that are excluded to protect a secret."""
    omitted: defaultdict[FileKind, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The paths that are never exported, by kind."""
    byte_count: int = 0


class FileSelector:
    """Selects the files to export. Scan results are cached, since profiles often share skills."""

    def __init__(self, index: SecretIndex, *, memories: bool) -> None:
        self._index = index
        self._exported_names = (*_EXPORTED_NAMES, "memories") if memories else _EXPORTED_NAMES
        self._reasons: dict[tuple[bytes, bool], str] = {}

    def select_files(self, profile: Profile) -> ExportSelection:
        """Return the files of `profile`, without `config.yaml` and `profman.toml`."""
        selection = ExportSelection()
        for path in sorted(profile.path.iterdir()):
            if path.name in self._exported_names:
                self._add_entry(selection, profile, path, (path.name,))
            elif path.name not in FILES:
                kind = _classify_path(profile, (path.name,))
                if kind is FileKind.INTERNAL or trees.has_content(path):
                    selection.omitted[kind].append(path.name)
        return selection

    def _add_entry(
        self, selection: ExportSelection, profile: Profile, path: Path, parts: RelativePath
    ) -> None:
        label = "/".join(parts)
        kind = _classify_path(profile, parts)
        is_dependency = (
            parts[0] in layout.CODE_DIRECTORIES and parts[-1] in layout.DEPENDENCY_DIRECTORIES
        )
        if name_secrets := self._index.find_secrets(os.fsencode(path.name)):
            selection.redacted.append(secrets.mask_secrets(label, (), list(name_secrets.values())))
        elif kind is FileKind.RUNTIME:
            selection.omitted[kind].append(label)
        elif is_dependency:
            selection.omitted[FileKind.DATA].append(label)
        elif path.is_symlink() and len(parts) > 1:
            selection.redacted.append(f"{label} (a link)")
        elif kind is not FileKind.DATA:
            selection.redacted.append(label)
        elif path.is_dir():
            for child in sorted(path.iterdir()):
                self._add_entry(selection, profile, child, (*parts, child.name))
        elif path.is_file():
            self._add_file(selection, profile, path, parts)

    def _add_file(
        self, selection: ExportSelection, profile: Profile, path: Path, parts: RelativePath
    ) -> None:
        selection.byte_count += path.stat().st_size
        if selection.byte_count > tar_format.MAX_BYTES:
            raise tar_format.create_size_error()
        content = path.read_bytes()
        is_suspect = file_kinds.has_suspect_name(profile.rules, path.name)
        if (content, is_suspect) not in self._reasons:
            self._reasons[content, is_suspect] = self._scan_content(profile, content, is_suspect)
        if reason := self._reasons[content, is_suspect]:
            selection.redacted.append(f"{'/'.join(parts)}{reason}")
        else:
            is_executable = os.name == "posix" and os.access(path, os.X_OK)
            selection.members[parts] = ArchiveMember(content, is_executable)

    def _scan_content(self, profile: Profile, content: bytes, is_suspect: bool) -> str:
        """Return the reason to exclude `content`, as a suffix for its path, or an empty string."""
        if line := self._find_secret_line(content, is_suspect):
            return f", line {line}"
        try:
            expanded_files = compression.expand_content(content)
        except compression.ExpansionError as error:
            return f" (not scanned: {error})"
        for file in expanded_files:
            names = file.name.split("/")
            if any(file_kinds.is_credential_name(profile.rules, name) for name in names):
                return " (contains a credential store)"
            is_member_suspect = is_suspect or file_kinds.has_suspect_name(profile.rules, names[-1])
            if self._find_secret_line(file.content, is_member_suspect):
                return " (contains a secret when expanded)"
        return ""

    def _find_secret_line(self, content: bytes, is_suspect: bool) -> int | None:
        text = content.decode("latin-1")  # one character for each byte, in any kind of file
        known_secrets = [encoded.decode("latin-1") for encoded in self._index.find_secrets(content)]
        span = next(secrettext.find_definite_secrets(text, known_secrets), None)
        if span is None and is_suspect:
            span = next(secrettext.find_named_secrets(text), None)
        if span is None:
            return None
        return text.count("\n", 0, span.start) + 1


def _classify_path(profile: Profile, parts: RelativePath) -> FileKind:
    return file_kinds.classify_path(profile.rules, parts, is_root=profile.name == layout.DEFAULT)
