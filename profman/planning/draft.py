"""`Draft`, the mutable profile used during planning, and `Edit`, its immutable result."""

import copy
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from profman.facts import DerivedModelSpec, Model
from profman.findings import Finding, KeyPath, build_error, build_note
from profman.formats import envfile, keypath, yamledit
from profman.hermes import resolve
from profman.hermes.layout import CONFIG, DOTENV, SOUL, STATE, get_terminal_variable
from profman.hermes.other_endpoints import list_credential_routes
from profman.hermes.route import Route, Slot
from profman.hermes.settings import Settings
from profman.planning.credential_scopes import CredentialScopes
from profman.planning.desired_settings import DesiredSettings
from profman.profile import (
    MAX_BYTES,
    PRIVATE_MODE,
    Profile,
    create_file_too_large_error,
    decode_persona_lossy,
)


class ProfileEdit(NamedTuple):
    """The planned change to one profile: its snapshots, server actions and findings."""

    before: Profile
    after: Profile
    is_new: bool
    full_check_slots: frozenset[Slot]
    """Slots to check in full, even if nothing about them changed."""
    actions: tuple[DerivedModelSpec, ...]
    findings: tuple[Finding, ...]


class KeyWrite(NamedTuple):
    """The values that one call of `managed_keys.write_key` replaced. MISSING means absent."""

    path: KeyPath
    previous_value: Any
    recorded_slot: Slot | None
    previous_record: Any


class EffortStep(NamedTuple):
    """The inputs and outputs of planning one slot's effort, kept so that a probe can amend it."""

    slot: Slot
    desired: DesiredSettings
    model: Model | None
    has_entry: bool = False
    writes: tuple[KeyWrite, ...] = ()
    findings: tuple[Finding, ...] = ()


class Draft:
    """A mutable copy of a profile's data. `build_profile` converts it to a minimal text change."""

    def __init__(self, base: Profile, name: str = "", path: Path | None = None) -> None:
        """Start from `base`. With `name`, the draft is of a new profile at `path`."""
        self.base = base
        self.rules = base.rules
        self.name = name or base.name
        self.path = path or base.path
        self.is_new = bool(name)
        self._load_profile(base)
        self.modes = dict(base.modes)
        self.manifest = base.manifest
        self.credential_scopes = CredentialScopes(base)
        self.dotenv_readers: list[str] = []
        """The other profiles that share this `.env` file."""
        self.replacement_text: str | None = None
        """The text that replaces config.yaml. Later edits are applied to it."""
        self.paths_to_deduplicate: set[KeyPath] = set()
        """Keys whose ignored duplicates are to be removed."""
        self.recorded_slot: Slot | None = None
        self.findings: list[Finding] = []
        self.full_check_slots: set[Slot] = set()
        self.actions: list[DerivedModelSpec] = []
        self.key_writes: list[KeyWrite] = []
        self.effort_steps: list[EffortStep] = []
        self.raw_paths: set[KeyPath] = set()
        """The keys that a preset or a fleet sets verbatim."""

    def _load_profile(self, profile: Profile) -> None:
        self._latest = profile
        self.config: dict[Any, Any] = keypath.copy_data(profile.config)
        self.dotenv_text = profile.get_text(DOTENV)
        self.dotenv = dict(profile.dotenv)
        self.persona = profile.contents.get(SOUL)
        self.state = copy.deepcopy(profile.state)

    def replace_files(self, contents: Mapping[str, bytes | None]) -> None:
        """Replace the files in `contents`, which another profile shares by a link and has edited."""
        latest = self.build_profile()
        self._load_profile(replace(latest, contents={**latest.contents, **contents}))

    def copy(self) -> Draft:
        """Return a copy whose route can be changed without affecting this draft."""
        other = copy.copy(self)
        other.config = keypath.copy_data(self.config)
        other.state = copy.deepcopy(self.state)
        other.credential_scopes = self.credential_scopes.copy()
        other.modes = dict(self.modes)
        other.findings = []
        return other

    @property
    def lossy_persona(self) -> str:
        """The normalized text of SOUL.md, with U+FFFD for invalid UTF-8."""
        return decode_persona_lossy(self.persona)

    @property
    def settings(self) -> Settings:
        return self.base.build_settings(
            self.name, self.config, self.dotenv, self.state, self.credential_scopes
        )

    def get_route(self, slot: Slot) -> Route:
        route = resolve.resolve_slot_route(self.settings, slot)
        assert route, f"slot {slot} is not configured"
        return route

    def get_base_model(self, model: str) -> str:
        """Return the model that `model` was derived from, or `model` if it is not derived."""
        return self.state.derived_from.get(model, model)

    def add_note(self, code: str, message: str, fix: str = "", *, quiet: bool = False) -> None:
        self.findings.append(replace(build_note(code, message, fix), quiet=quiet))

    def add_error(self, slot: Slot, code: str, message: str, fix: str) -> None:
        self.findings.append(build_error(code, message, fix).with_location(self.name, slot))

    def get_value(self, *path: Any) -> Any:
        return keypath.get_value(self.config, path)

    def set_value(self, path: KeyPath, value: Any) -> None:
        """Set `path` to `value`. A string `model` is first converted to a section if necessary."""
        name = self.get_value("model")
        if path[0] == "model" and len(path) > 1 and name and isinstance(name, str):
            self.config["model"] = {"default": name}
        keypath.set_value(self.config, path, value)

    def remove_keys(self, *paths: KeyPath) -> None:
        """Remove the keys at `paths`, except null or empty ones, which already mean unset."""
        for path in paths:
            if self.get_value(*path) not in (None, ""):
                keypath.remove_value(self.config, path)

    def set_variable(self, name: str, value: str | None) -> None:
        """Set the variable `name` in `.env` to `value`, or remove it if `value` is None."""
        if self.dotenv.get(name) != value:
            self.set_dotenv(envfile.set_variable(self.dotenv_text, name, value))
            if value is not None:
                self.modes[DOTENV] = PRIVATE_MODE

    def set_dotenv(self, text: str) -> None:
        self.dotenv = envfile.parse_dotenv(text, self.base.environ)
        self.dotenv_text = text

    def copy_to_dotenv(self, key: str) -> None:
        """Update the copy of `terminal.<key>` that Hermes may keep in `.env`, if there is one."""
        variable = get_terminal_variable(key)
        value = self.get_value("terminal", key)
        text = json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)
        references = envfile.VARIABLE_REFERENCE.findall(text)
        if variable in self.dotenv and variable not in references:
            # A copy would not track the referenced variable, and would expose its secret.
            self.set_variable(variable, None if references or value in (None, "") else text)

    def build_profile(self) -> Profile:
        """Return a snapshot of this draft. Raises `file-too-large` if a file exceeds `MAX_BYTES`.

        Call it directly after editing, while the parsed config text is still cached.
        """
        latest = self._latest
        self._sync_terminal_variables(latest.config)
        contents = {**latest.contents, SOUL: self.persona}
        config_text = (
            latest.get_text(CONFIG) if self.replacement_text is None else self.replacement_text
        )
        is_replaced = self.replacement_text is not None
        self.replacement_text = None
        if (
            self.paths_to_deduplicate
            or is_replaced
            or not keypath.is_strictly_equal(self.config, latest.config)
        ):
            label = str(self.path / CONFIG)
            config_text = yamledit.rewrite_yaml(
                config_text,
                self.config,
                label,
                deduplicate=self.paths_to_deduplicate,
                dialect=latest.yaml_dialect,
            )
        for file, text in ((CONFIG, config_text), (DOTENV, self.dotenv_text)):
            if text != latest.get_text(file) or self.is_new:
                contents[file] = text.encode()
        if self.state != latest.state or (self.is_new and not contents.get(STATE)):
            contents[STATE] = self.state.render(latest.get_text(STATE)).encode()
        for file, data in contents.items():
            if data and len(data) > MAX_BYTES:
                raise create_file_too_large_error(self.path / file)
        result = replace(
            latest,
            name=self.name,
            path=self.path,
            contents=contents,
            modes=dict(self.modes),
            manifest=self.manifest,
        )
        if result != latest:
            self._latest = result
            result.config  # noqa: B018 (fills the cached property)
        return self._latest

    def _sync_terminal_variables(self, previous_config: dict[Any, Any]) -> None:
        """Update the `.env` copy of each `terminal` key that differs from `previous_config`."""
        previous = _get_terminal_section(previous_config)
        current = _get_terminal_section(self.config)
        for key in previous | current:
            if previous.get(key) != current.get(key):
                self.copy_to_dotenv(str(key))

    def build_edit(self) -> ProfileEdit:
        """Record the credential scopes in the state, and return the planned edit."""
        after = self.build_profile()
        routes = list_credential_routes(self.settings, after.endpoint_sections)
        self.state.key_hosts = self.credential_scopes.build_stored_scopes(self.settings, routes)
        if self.state != after.state:
            after = self.build_profile()
        return ProfileEdit(
            before=self.base,
            after=after,
            is_new=self.is_new,
            full_check_slots=frozenset(self.full_check_slots),
            actions=tuple(self.actions),
            findings=tuple(dict.fromkeys(self.findings)),
        )


def _get_terminal_section(config: dict[Any, Any]) -> dict[Any, Any]:
    section = config.get("terminal")
    return section if isinstance(section, dict) else {}
