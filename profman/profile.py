"""An immutable snapshot of a profile's files, with their parsed contents and resolved routes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, ProfmanError, create_error
from profman.formats import envfile, keypath, yamlsections, yamltree
from profman.formats.section_cache import cache_by_section
from profman.formats.text import decode_utf8, normalize_file_text
from profman.formats.yamlscalars import Dialect
from profman.hermes import resolve, secrets
from profman.hermes.endpoint_walk import EndpointSection, walk_endpoints
from profman.hermes.layout import CONFIG, DOTENV, SOUL, STATE
from profman.hermes.llamacpp import LlamaCppLocator
from profman.hermes.other_endpoints import resolve_endpoints
from profman.hermes.overlay import ManagedOverlay
from profman.hermes.route import Route
from profman.hermes.rules import HermesRules
from profman.hermes.settings import Settings
from profman.state import ProfileState

FILES = (CONFIG, DOTENV, SOUL, STATE)
PRIVATE_MODE = 0o600
MAX_BYTES = 1024 * 1024
_POSSIBLE_REFERENCE = re.compile(r"[${%]|^(os\.)?env|^[A-Z0-9]+_")


class DuplicateKey(NamedTuple):
    """A YAML key that is ignored because the same key occurs later in its mapping."""

    path: KeyPath
    line: int
    value: Any


@dataclass(frozen=True)
class Profile:
    """A snapshot of a profile's files.

    Each file is parsed on first use, so an invalid file fails only the operations that read it.
    """

    name: str
    path: Path
    rules: HermesRules = field(repr=False)
    contents: Mapping[str, bytes | None] = field(default_factory=dict, repr=False)
    modes: Mapping[str, int | None] = field(default_factory=dict)
    environ: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The process environment, which the runtime also reads."""
    manifest: bytes | None = field(default=None, repr=False)
    """The `distribution.yaml` of a profile that `hermes profile install` created."""
    llamacpp: LlamaCppLocator = field(default_factory=LlamaCppLocator, repr=False, compare=False)
    overlay: ManagedOverlay = field(default_factory=ManagedOverlay, repr=False, compare=False)

    def copy_detached(self) -> Profile:
        """Return a snapshot with a private copy of `config`, which the caller may mutate."""
        return _DetachedProfile(**{item.name: getattr(self, item.name) for item in fields(self)})

    def get_text(self, file: str) -> str:
        """Return the decoded content of `file`, or "" if it is missing.

        Raises `file-not-utf8` if the content cannot be decoded.
        """
        data = self.contents.get(file) or b""
        if file == DOTENV:
            return envfile.decode_dotenv(data, str(self.path / file))
        return decode_utf8(data, str(self.path / file))

    @property
    def yaml_dialect(self) -> Dialect:
        return "legacy" if self.rules.is_legacy else "current"

    @cached_property
    def _parsed_config(self) -> tuple[dict[Any, Any], list[DuplicateKey]]:
        text = self.get_text(CONFIG)
        if data := yamlsections.load_sections(text, self.yaml_dialect):
            return data, []
        label = str(self.path / CONFIG)
        root = yamltree.parse_tree(text, label, self.yaml_dialect)
        if root is None or root.data is None:
            return {}, []
        if not isinstance(root.data, dict):
            message = (
                f"{label}, line {root.line}: the top level must be a mapping of `key: value` lines."
            )
            raise create_error(
                FindingCode.FILE_UNPARSABLE, message, "Correct the file in an editor."
            )
        duplicates = []
        for path, parent, index in yamltree.find_shadowed_keys(root):
            key, value = parent.list_pairs()[index]
            duplicates.append(DuplicateKey(path, key.line, value.data))
        return root.data, duplicates

    @property
    def config(self) -> dict[Any, Any]:
        """The data of `config.yaml`. Snapshots may share it, so treat it as read-only."""
        return self._parsed_config[0]

    @property
    def duplicates(self) -> list[DuplicateKey]:
        return self._parsed_config[1]

    @cached_property
    def inline_secrets(self) -> list[secrets.SecretMatch]:
        return list(secrets.find_secrets(self.config))

    @cached_property
    def references(self) -> list[tuple[KeyPath, str]]:
        """The config strings that contain or resemble a variable reference, with their paths."""
        return list(_find_references(self.config))

    @cached_property
    def stored_secrets(self) -> dict[str, str]:
        """The secrets in `.env` that can be detected in other text, with their variable names."""
        return secrets.index_dotenv_secrets(self.dotenv, self.config)

    def contains_secret(self, value: Any, path: KeyPath = ()) -> bool:
        return secrets.contains_secrets(value, path, self.stored_secrets)

    @cached_property
    def dotenv(self) -> dict[str, str]:
        return envfile.parse_dotenv(self.get_text(DOTENV), self.environ)

    @property
    def persona(self) -> str:
        """The normalized text of SOUL.md. Raises `file-not-utf8` for invalid UTF-8."""
        return normalize_file_text(self.get_text(SOUL))

    @property
    def lossy_persona(self) -> str:
        """The same text as `persona`, with U+FFFD for invalid UTF-8 instead of an error."""
        return decode_persona_lossy(self.contents.get(SOUL))

    @cached_property
    def state(self) -> ProfileState:
        text = self.get_text(STATE)
        return ProfileState.parse(text, str(self.path / STATE)) if text else ProfileState()

    @cached_property
    def settings(self) -> Settings:
        return self.build_settings(
            self.name, self.config, self.dotenv, self.state, self.state.key_hosts
        )

    def build_settings(
        self,
        name: str,
        config: dict[Any, Any],
        dotenv: Mapping[str, str],
        state: ProfileState,
        key_hosts: Mapping[str, list[str]],
    ) -> Settings:
        """Return the settings that the runtime would load from `config`, `dotenv` and `state`."""
        is_standalone = state.runtime == "standalone"
        overlay = ManagedOverlay() if is_standalone else self.overlay
        return Settings(
            self.rules,
            name,
            overlay.merge_config(config),
            overlay.merge_dotenv(dotenv),
            self.environ,
            is_standalone,
            state.check_urls,
            key_hosts,
            state.local_only,
            self.llamacpp,
        )

    @cached_property
    def routes(self) -> dict[str, Route]:
        return resolve.resolve_routes(self.settings)

    @cached_property
    def endpoints(self) -> dict[str, Route]:
        """`routes`, followed by every other section that names a URL, a provider or a model."""
        return resolve_endpoints(self.settings, self.routes, self.endpoint_sections)

    @cached_property
    def endpoint_sections(self) -> list[EndpointSection]:
        return list(walk_endpoints(self.settings))

    def get(self, key: str, default: Any = None) -> Any:
        """Return a copy of the unexpanded value at `key` in `config.yaml`, or `default` if unset."""
        return keypath.copy_data(
            keypath.get_value(self.config, keypath.parse_key_path(key), default)
        )


class _DetachedProfile(Profile):
    @cached_property
    def config(self) -> dict[Any, Any]:
        config_copy: dict[Any, Any] = keypath.copy_data(super().config)
        return config_copy


@cache_by_section
def _find_references(config: dict[Any, Any]) -> Iterator[tuple[KeyPath, str]]:
    for path, value in keypath.list_leaves(config):
        if isinstance(value, str) and _POSSIBLE_REFERENCE.search(value):
            yield path, value


def decode_persona_lossy(data: bytes | None) -> str:
    """Return the SOUL.md content `data` as normalized text, with U+FFFD for invalid UTF-8."""
    return normalize_file_text((data or b"").decode(errors="replace"))


def create_file_too_large_error(path: Path) -> ProfmanError:
    return create_error(
        FindingCode.FILE_TOO_LARGE,
        f"{path} exceeds the size limit of 1 MiB.",
        "Reduce the file's size.",
    )
