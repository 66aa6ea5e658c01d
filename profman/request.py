"""The requested changes to one slot, with all referenced files already loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.formats.text import normalize_file_text
from profman.profile import Profile
from profman.setting_specs import SETTING_SPECS
from profman.state import Runtime

ROUTE_OPTIONS = ("model", "base_url", "provider", "api_key_env", "api_key")
OPTIONS = (*ROUTE_OPTIONS, "check_url", "runtime", "derive", *SETTING_SPECS)


class Persona(NamedTuple):
    """The text of a persona, and the name of its template if it has one."""

    text: str
    template: str = ""

    def render(self, profile_name: str) -> str:
        """Return the normalized text, with `{{name}}` replaced by `profile_name`."""
        return normalize_file_text(self.text).replace("{{name}}", profile_name)


class SecondarySlotOptions(NamedTuple):
    """The fallbacks and auxiliary tasks of a preset or a fleet, each as a table of options."""

    fallbacks: Sequence[dict[str, Any]] | None = None
    """The complete fallback chain, or None to leave it unchanged."""
    aux: Sequence[dict[str, Any]] = ()
    delegate_fallbacks: Sequence[dict[str, Any]] | None = None

    @classmethod
    def from_table(
        cls, table: Mapping[str, Any], defaults: SecondarySlotOptions
    ) -> SecondarySlotOptions:
        """Read each field from `table`, taking a missing key from `defaults`."""
        return defaults._replace(**{key: table[key] for key in cls._fields if key in table})


class Preset(NamedTuple):
    """A loaded preset: its settings, raw config keys, persona and secondary slots."""

    name: str
    settings: dict[str, Any]
    config: dict[str, Any]
    persona: Persona | None = None
    thinks: bool = False
    secondary_slots: SecondarySlotOptions = SecondarySlotOptions()
    built_in: frozenset[str] = frozenset()
    """The settings whose values are from a built-in preset, and not from the user's file."""


@dataclass(frozen=True)
class Request:
    """The options to apply to one slot. An empty option leaves the current value unchanged."""

    model: str = ""
    base_url: str = ""
    provider: str = ""
    api_key_env: str = ""
    api_key: str = field(default="", repr=False)
    prefers_stored_key: bool = False
    """Whether the value of `api_key_env` in `.env` takes precedence over that in the shell."""
    check_url: str = ""
    runtime: Runtime | None = None
    derive: bool = True
    settings: dict[str, Any] = field(default_factory=dict)
    preset: Preset | None = None
    default_preset: Preset | None = None
    """The source of defaults for a new model: the profile's preset, or a delegate's `reasoning`."""
    source_profile: Profile | None = None
    """The profile whose route and settings are copied to the delegate."""
    is_replacement: bool = False
    """Whether `model` has just replaced another model in the slot and inherited its settings."""
    revalidate: bool = True
    """Whether to validate the route against its server even if the request changes nothing."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any], **extra_fields: Any) -> Request:
        """Build a request from the `options` of a command, an API method or a fleet table.

        `extra_fields` are passed to the constructor unvalidated. Raises `TypeError` for an
        unknown option, and `value-invalid` for an invalid value.
        """
        if unknown := options.keys() - OPTIONS:
            raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
        arguments: dict[str, Any] = {
            name: value.strip() if isinstance(value, str) else value
            for name, value in options.items()
            if value is not None
        }
        for name in (*ROUTE_OPTIONS, "check_url"):
            if name in arguments and not (arguments[name] and str(arguments[name]).isprintable()):
                message = f"{name} is empty, or contains a control character."
                raise create_error(FindingCode.VALUE_INVALID, message)
        if arguments.get("runtime", "hermes") not in ("hermes", "standalone"):
            raise create_error(FindingCode.VALUE_INVALID, "runtime must be hermes or standalone.")
        settings = {}
        for name, spec in SETTING_SPECS.items():
            if name not in arguments:
                continue
            settings[name] = spec.parse_value(arguments.pop(name))
            if settings[name] is None:
                raise create_error(
                    FindingCode.VALUE_INVALID, f"{name} must be {spec.kind.expected}."
                )
        return cls(**arguments, settings=settings, **extra_fields)

    @property
    def has_route_options(self) -> bool:
        return any(getattr(self, option) for option in ROUTE_OPTIONS)

    @property
    def is_empty(self) -> bool:
        return self == Request(revalidate=self.revalidate)
