"""Data types that represent commands. `formatting.py` converts them to command lines."""

from dataclasses import dataclass
from enum import Enum, auto

type OptionValue = str | int | float | bool


class Operation(Enum):
    """A profman operation that a fix can suggest. Each is named after its CLI command."""

    APPLY = auto()
    ASK = auto()
    AUX_SET = auto()
    CAPTURE = auto()
    CHECK = auto()
    COMPARE = auto()
    CONFIG_EDIT = auto()
    CONFIG_GET = auto()
    CONFIG_SET = auto()
    CONFIG_SHOW = auto()
    CONFIG_UNSET = auto()
    CREATE = auto()
    DELEGATE_CLEAR = auto()
    DELEGATE_SET = auto()
    DOCTOR = auto()
    EXPORT = auto()
    FALLBACK_ADD = auto()
    FALLBACK_CLEAR = auto()
    HISTORY = auto()
    LIST = auto()
    MODELS = auto()
    MODELS_PRUNE = auto()
    PERSONA_EDIT = auto()
    PERSONA_LIST = auto()
    PERSONA_SET = auto()
    PRESET_LIST = auto()
    RENAME = auto()
    ROUTE_SET = auto()
    SHOW = auto()
    TRASH_LIST = auto()
    TRASH_RESTORE = auto()
    TUNE = auto()
    USE = auto()
    WARM = auto()


@dataclass(frozen=True)
class Command:
    """A profman command. No value is quoted."""

    operation: Operation
    profiles: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    """The positional arguments other than `profiles`."""
    options: tuple[tuple[str, OptionValue], ...] = ()
    """Pairs of a Python name, such as `max_tokens`, and a value. A `bool` is a switch."""


@dataclass(frozen=True)
class VerbatimCommand:
    """A profman command that `cli/` has already formatted, such as a usage example."""

    argument_text: str
    """The quoted text after the program name."""
    has_home: bool = False
    """Whether `argument_text` already names the root directory."""


@dataclass(frozen=True)
class ExternalCommand:
    """A command of another program, such as `hermes` or `ollama`. No value is quoted."""

    program: str
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class CommandChain:
    """Commands that run in order until one fails."""

    commands: tuple[AnyCommand, ...]


type AnyCommand = Command | VerbatimCommand | ExternalCommand | CommandChain
