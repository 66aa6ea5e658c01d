"""Read a fleet file into one table for each profile."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fleets.profile_table import PERSONA_KEYS, Table
from profman.formats.secrettext import SecretEvidence
from profman.hermes import layout, secrets
from profman.pipeline.workspace import attribute_errors_to_profile
from profman.request import SecondarySlotOptions
from profman.store import files, templates
from profman.store.schemas import read_fleet

_DELEGATE_KEYS = ("delegate_to", "delegate")
_SERVER_KEYS = ("provider", "base_url", "check_url", "api_key_env")


def read_tables(path: Path) -> dict[str, Table]:
    """Return the table of each profile in the fleet file `path`, in dependency order.

    The defaults are merged into each table. Raise `ProfmanError` if the file is invalid.
    """
    fleet = read_fleet(path)
    tables: dict[str, Table] = {}
    for raw_name, member in fleet["profiles"].items():
        name = (
            raw_name.lower()
            if raw_name.lower() == layout.DEFAULT
            else layout.normalize_profile_name(raw_name)
        )
        if name in tables:
            raise create_error(
                FindingCode.FILE_INVALID,
                f"{path} has two tables for {name}.",
                "Merge the two tables.",
            )
        with attribute_errors_to_profile(name):
            tables[name] = _merge_table(name, fleet.get("defaults") or {}, member, path)
    dependencies = {}
    for name, table in tables.items():
        sources = {table.get("clone_from", ""), table.get("delegate_to", "")}
        dependencies[name] = sorted(sources & tables.keys())
    try:
        return {name: tables[name] for name in TopologicalSorter(dependencies).static_order()}
    except CycleError as cause:
        cycle = " → ".join(reversed(cause.args[1]))
        message = f"Circular dependency between profiles: {cycle}."
        raise create_error(
            FindingCode.CYCLE, message, "Remove one clone_from or delegate_to."
        ) from None


def _select_defaults(defaults: Table, profile_table: Table) -> Table:
    """Return the `defaults` that apply to `profile_table`.

    A profile's persona, delegate or server replaces all default keys of that group, including the
    API key.
    """

    def has_override(*keys: str) -> bool:
        return any(profile_table.get(key, defaults.get(key)) != defaults.get(key) for key in keys)

    raw = templates.flatten_config(defaults.get("config", {}))
    dropped: list[str] = []
    for group in (PERSONA_KEYS, _DELEGATE_KEYS):
        if has_override(*group):
            dropped += group
    if has_override("provider", "base_url"):
        dropped += _SERVER_KEYS
        raw = {key: value for key, value in raw.items() if not is_server_specific_key(key)}
    return {key: value for key, value in defaults.items() if key not in dropped} | {"config": raw}


def _merge_table(name: str, defaults: Table, profile_table: Table, path: Path) -> Table:
    """Return `profile_table` merged with `defaults`, with paths resolved against the file `path`."""
    shared = _select_defaults(defaults, profile_table)
    raw = templates.flatten_config(profile_table.get("config", {}))
    cancelled = {key for key in shared["config"] if raw.get(key) == ""}
    config = {key: value for key, value in (shared["config"] | raw).items() if key not in cancelled}
    table: Table = shared | profile_table | {"config": config}
    if profile_table.get("variables") and shared.get("variables"):
        table["variables"] = list(
            dict.fromkeys([*shared["variables"], *profile_table["variables"]])
        )
    _extract_team(name, table, path, is_default="delegate_to" not in profile_table)
    for key in ("clone_from", "delegate_to"):
        table[key] = table.get(key, "").strip().lower()
        if table[key] == name and key not in profile_table:
            table[key] = ""
            if key == "delegate_to":
                table.pop("delegate", None)
    if sum(key in table for key in PERSONA_KEYS) > 1:
        raise create_error(
            FindingCode.FILE_INVALID, f"{path}: specify only one of {', '.join(PERSONA_KEYS)}."
        )
    directory = path.parent if path.is_file() and path.parent != Path("/dev") else Path()
    for key, suffix in (("preset", ".toml"), ("persona", ".md")):
        if table.get(key, "").endswith(suffix):
            table[key] = str(directory / Path(table[key]).expanduser())
    if file := table.pop("persona_file", ""):
        table["persona_text"] = files.read_text(directory / Path(file).expanduser())
    routes = [
        slot.get(key) for slot in list_slot_tables(table) for key in ("api_key_env", "base_url")
    ]
    if any(secret.span.evidence is SecretEvidence.FORM for secret in secrets.find_secrets(routes)):
        raise create_error(
            FindingCode.SECRET_IN_CONFIG,
            f"{path} contains a secret.",
            "Store the secret in a variable, and set api_key_env to its name.",
        )
    return {key: value for key, value in table.items() if value != ""}


def _extract_team(name: str, table: Table, path: Path, *, is_default: bool) -> None:
    """Move a list in `delegate_to` to the key `team`, which implies no order between profiles."""
    if not isinstance(table.get("delegate_to"), list):
        return
    if table.get("delegate"):
        message = f"{path}: delegate cannot be combined with a list in delegate_to."
        raise create_error(
            FindingCode.FILE_INVALID, message, "Move the settings to the targets' tables."
        )
    targets = [target.strip().lower() for target in table.pop("delegate_to")]
    if is_default:
        targets = [target for target in targets if target != name]
    if targets:
        table["team"] = targets


def list_slot_tables(table: Table) -> list[Table]:
    """Return `table` and its nested tables for the delegate, fallbacks and auxiliary tasks."""
    listed = [slot for key in SecondarySlotOptions._fields for slot in table.get(key) or ()]
    return [table, table.get("delegate") or {}, *listed]


def is_server_specific_key(key: str) -> bool:
    """Return whether the config `key` is an API key or a header, which belongs to one server."""
    return key.startswith(("model.api_key", "model.default_headers", "model.extra_headers"))
