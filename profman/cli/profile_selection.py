"""Select a command's profiles from its arguments, the `-p` option or the active profile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from profman.cli import output
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats.text import format_list
from profman.hermes.layout import DEFAULT
from profman.store.root import Root

_MAX_LISTED_PROFILES = 20


@dataclass
class ProfileSelector:
    """Resolves profile names for one command. Conflicting names raise a usage error."""

    root: Root
    option_value: str | None
    """The value of `-p`."""
    is_write: bool
    """Whether the command saves. If so, selecting the active profile is reported on stderr."""

    def select_optional(self, raw_name: str | None) -> str | None:
        """Return `raw_name`, else the value of `-p`, else None."""
        if raw_name is None:
            return self.option_value
        if self.option_value and raw_name.lower() != self.option_value.lower():
            message = f"Conflicting profile arguments: {self.option_value} (-p) and {raw_name}."
            raise create_error(FindingCode.USAGE, message, "Specify only one profile.")
        return raw_name

    def select_one(self, raw_name: str | None = None) -> str:
        """Return `raw_name`, else the value of `-p`, else the active profile."""
        name = self.select_optional(raw_name)
        return self._select_active() if name is None else name

    def select_explicit(self, raw_name: str | None) -> str:
        """Return `raw_name` or the value of `-p`. Raise a usage error if neither is given."""
        name = self.select_optional(raw_name)
        if name is None:
            message = "This command requires a profile name."
            raise create_error(FindingCode.USAGE, message, build_fix(Operation.LIST))
        return name

    def select_many(self, raw_names: Sequence[str] | None, all_profiles: bool = False) -> list[str]:
        """Return `["*"]` if `all_profiles` is true, else `raw_names`, else the default profile."""
        names = [self.select_one(name) for name in raw_names or ()]
        if not all_profiles:
            return names or [self.select_one()]
        if any(names) or self.option_value:
            message = "Profile names cannot be combined with --all."
            raise create_error(FindingCode.USAGE, message, "Omit the names or --all.")
        return ["*"]

    def split_profile(
        self, args: list[str], kind: str, is_kind: Callable[[str], bool]
    ) -> tuple[str, list[str]]:
        """Return the profile, which is optional as the first of `args`, and the other arguments.

        `is_kind` recognizes the other arguments, and `kind` describes them in the usage error
        for a first argument that could be either.
        """
        if not args:
            return self.select_one(), args
        first = args[0]
        if self.option_value and first.lower() != self.option_value.lower():
            return self.select_one(), args
        if not is_kind(first):
            return self.select_one(first), args[1:]
        if not self.option_value and self.is_profile(first):
            raise create_ambiguity_error(first, kind)
        return self.select_one(), args

    def is_profile(self, raw_name: str) -> bool:
        return self.root.has_profile(raw_name.strip().lower())

    def _select_active(self) -> str:
        name = self.root.resolve_active_profile()
        if name == DEFAULT and not self.root.has_profile(name):
            names = self.root.list_profile_names()
            if not names:
                raise self.root.create_missing_profile_error(name)
            name_list = format_list(names, _MAX_LISTED_PROFILES)
            message = f"No profile is active. The profiles are: {name_list}."
            use_command = build_fix(Operation.USE, profile="NAME")
            fix = Fix(t"Specify a profile with -p NAME, or activate one: {use_command}")
            raise create_error(FindingCode.USAGE, message, fix)
        if self.is_write:
            notice = output.style_text(f"Using the active profile, {name}.", dim=True)
            output.print_line(notice, err=True)
        return name


def create_ambiguity_error(argument: str, kind: str) -> ProfmanError:
    return create_error(
        FindingCode.USAGE,
        f"{argument} is both a profile and {kind}.",
        "Specify the profile with -p NAME.",
    )
