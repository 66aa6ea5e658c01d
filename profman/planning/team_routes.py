"""Read and write the list of a team's routes, keeping each comment with its route."""

from collections.abc import Mapping
from typing import Any

from profman.formats import keypath, yamlcomments
from profman.formats.yamldump import format_inline
from profman.hermes import delegation, secrets
from profman.hermes.delegation import TEAM_PROFILES, TEAM_SECTION
from profman.hermes.layout import CONFIG
from profman.planning.draft import Draft
from profman.profile import Profile


def list_entries(config: dict[Any, Any]) -> list[Any]:
    entries = keypath.get_value(config, TEAM_PROFILES)
    return entries if isinstance(entries, list) else []


def get_entry_name(entry: Any) -> str:
    return delegation.get_entry_text(entry, "name").lower()


def find_entry(config: dict[Any, Any], name: str) -> dict[str, Any]:
    """Return the route to the profile `name`, or an empty one."""
    return next((entry for entry in list_entries(config) if get_entry_name(entry) == name), {})


def get_default_target(config: dict[Any, Any]) -> str:
    return delegation.get_entry_text(keypath.get_value(config, TEAM_SECTION), "default").lower()


def read_comments(profile: Profile) -> dict[str, str]:
    """Return the comment lines above each route that has any, by the name of its target."""
    comments = yamlcomments.read_item_comments(profile.get_text(CONFIG), TEAM_PROFILES, CONFIG)
    pairs = zip(list_entries(profile.config), comments, strict=False)
    return {get_entry_name(entry): comment for entry, comment in pairs if comment}


def write_entries(
    draft: Draft, entries: list[Any], added_comments: Mapping[str, str] = frozendict()
) -> None:
    """Replace the routes of `draft`. A comment moves with its route, or is removed with it."""
    comments = {**read_comments(draft.build_profile()), **added_comments}
    _write_comments(draft, {})
    if entries:
        draft.set_value(TEAM_PROFILES, entries)
    else:
        keypath.remove_value(draft.config, TEAM_PROFILES)
    _write_comments(draft, comments)


def format_route_values(profile: Profile, name: str, ignored_descriptions: list[str]) -> str:
    """Return the masked values and the comment of the route to `name`, or "" if it has none."""
    values = dict(find_entry(profile.config, name))
    values.pop("name", None)
    if values.get("description") in ignored_descriptions:
        del values["description"]
    masked = secrets.mask_secrets(values, (), profile.stored_secrets)
    parts = [f"{key}: {format_inline(value, in_flow=True)}" for key, value in masked.items()]
    if comment := read_comments(profile).get(name):
        text = delegation.normalize_text(comment)
        parts.append(secrets.mask_secrets(text, (), profile.stored_secrets))
    return "; ".join(parts)


def _write_comments(draft: Draft, comments: Mapping[str, str]) -> None:
    text = draft.build_profile().get_text(CONFIG)
    lines = [comments.get(get_entry_name(entry), "") for entry in list_entries(draft.config)]
    draft.replacement_text = yamlcomments.replace_item_comments(text, TEAM_PROFILES, CONFIG, lines)
