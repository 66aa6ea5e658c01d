"""The plan of one change, as a list of steps. Dry runs, saving and undo all use it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profman.facts import DerivedModelSpec


@dataclass(frozen=True)
class WriteStep:
    """A step that writes a file. None means absent; equal contents only assert that it is unchanged."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes | None = field(repr=False)
    mode_before: int | None = None
    mode_after: int | None = None
    profile: str = ""
    """The identity of the profile that the step belongs to. Set by `execute_plan`."""

    @property
    def has_effect(self) -> bool:
        return self.before != self.after or self.mode_before != self.mode_after

    def create_inverse(self) -> WriteStep:
        return WriteStep(
            path=self.path,
            before=self.after,
            after=self.before,
            mode_before=self.mode_after,
            mode_after=self.mode_before,
            profile=self.profile,
        )


@dataclass(frozen=True)
class LinkStep:
    """A step that changes the target of a symbolic link from `before` to `after`."""

    path: Path
    before: str
    after: str
    profile: str = ""
    has_effect = True

    def create_inverse(self) -> LinkStep:
        return LinkStep(self.path, self.after, self.before, self.profile)


@dataclass(frozen=True)
class MoveStep:
    """A step that moves a profile directory to `path`. `build` first creates a new one at `source`."""

    source: Path
    path: Path
    build: Callable[[Path], None] | None = field(default=None, compare=False)
    profile: str = ""
    has_effect = True

    def create_inverse(self) -> MoveStep:
        return MoveStep(self.path, self.source, profile=self.profile)


Step = WriteStep | LinkStep | MoveStep


@dataclass(frozen=True)
class Change:
    """One line of a diff, with secrets masked. None means unset."""

    profile: str
    key: str
    old: Any
    new: Any
    variable: str = field(default="", repr=False)
    """The name of the `.env` variable, if `key` refers to one."""


ACTIVE_PROFILE = "active profile"
PROFILE_CHANGE_KEY = "profile"
"""The key of a change that creates a profile, or moves it to the trash."""


@dataclass
class Plan:
    """The file steps and server actions of one change, with its description for the history."""

    summary: str
    profiles: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    actions: list[DerivedModelSpec] = field(default_factory=list)
    """The derived models to create on servers, before the routes are probed."""
    models: list[str] = field(default_factory=list)
    """Derived models that this change created."""
    undoes: int = 0
    redoes: int = 0

    @property
    def has_effect(self) -> bool:
        return any(step.has_effect for step in self.steps)
