"""Redact the credentials in a config before it is exported."""

import re
from collections.abc import Mapping
from itertools import groupby

from profman.findings import KeyPath
from profman.formats import keypath, secrettext, yamltree
from profman.formats.text import BOM
from profman.hermes import channels, secret_references, secrets
from profman.hermes.layout import CONFIG
from profman.hermes.secrets import SecretMatch
from profman.planning.draft import Draft
from profman.profile import Profile


def redact_config(draft: Draft, known_secrets: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Replace each secret in `draft` with `${NAME}`, or remove its key if Hermes would not expand it.

    `known_secrets` maps the profile's secrets to their variables. Prose and commands are never
    rewritten. Return the replaced keys, and descriptions of what was removed.
    """
    replaced = []
    dropped = []
    matches = list(secrets.find_secrets(draft.config, known=known_secrets))
    for path, group in groupby(matches, lambda secret: secret.path):
        value_secrets = list(group)
        if all(
            secret_references.supports_reference(draft.settings, secret) for secret in value_secrets
        ):
            names = {
                secret: _choose_variable(draft, secret, known_secrets, number)
                for number, secret in enumerate(value_secrets, 1)
            }
            references = {secret: f"${{{name}}}" for secret, name in names.items()}
            draft.set_value(path, secrets.replace_secrets(draft.get_value(*path), path, references))
            replaced.append(keypath.format_key_path(path))
        else:
            dropped.append(_get_removal_path(path))
    lines = {path: _find_line_number(draft, path) for path in dropped}
    for path in reversed(lines):
        keypath.remove_value(draft.config, path)
    omitted = [
        f"{keypath.format_key_path(path)} ({CONFIG}, line {line})" for path, line in lines.items()
    ]
    omitted += [
        f"the ignored duplicate of {keypath.format_key_path(path)} ({CONFIG}, line {line})"
        for path, line, _ in draft.base.duplicates
    ]
    draft.paths_to_deduplicate = {path for path, *_ in draft.base.duplicates}
    text, comments = _remove_secret_comments(draft.base, known_secrets)
    draft.replacement_text = text if comments else None
    return replaced, omitted + [f"a comment ({CONFIG}, line {line})" for line in comments]


def _choose_variable(
    draft: Draft, secret: SecretMatch, known_secrets: Mapping[str, str], number: int
) -> str:
    """Return the variable name for `secret`. `number` is its 1-based position in its value."""
    stored_name = known_secrets.get(secret.text, "")
    if draft.dotenv.get(stored_name) == secret.text:
        return stored_name
    generated_name = secrets.build_variable_name(secret.path)
    if number > 1:
        generated_name += f"_PART_{number}"
    return channels.get_token_variable(draft.settings, secret.path) or generated_name


def _get_removal_path(path: KeyPath) -> KeyPath:
    """Return the prefix of `path` to remove, so that no partial command, hook or server remains."""
    if path[0] in ("quick_commands", "mcp_servers"):
        return path[:2]
    if path[0] == "hooks":
        return path[:3]
    return path


def _find_line_number(draft: Draft, path: KeyPath) -> int:
    node = yamltree.parse_tree(draft.base.get_text(CONFIG), CONFIG)
    return yamltree.find_line_number(node, path) if node else 1


def _remove_secret_comments(
    profile: Profile, known_secrets: Mapping[str, str]
) -> tuple[str, list[int]]:
    """Return the config text without the comments that contain a secret, and their line numbers."""
    body = profile.get_text(CONFIG).removeprefix(BOM)
    label = str(profile.path / CONFIG)
    lines = []
    root = yamltree.parse_tree(body, label) if "#" in body else None
    scalars = []
    if root:
        scalars = [(node.start, node.end) for node in root.walk_nodes() if node.kind == "scalar"]
    blanked = list(body)
    for start, end in scalars:  # a # inside a value starts no comment
        blanked[start:end] = " " * (end - start)
    for comment in reversed(list(re.finditer(r"#[^\r\n]*", "".join(blanked)))):
        start, end = comment.span()
        if any(
            _is_real_secret(comment[0], span)
            for span in secrettext.find_possible_secrets(comment[0], known_secrets)
        ):
            lines.append(body.count("\n", 0, start) + 1)
            body = body[:start].rstrip(" \t") + body[end:]
    return body, lines[::-1]


def _is_real_secret(comment: str, span: secrettext.SecretSpan) -> bool:
    """Return whether `span` in `comment` is not a placeholder such as `your-key-here`."""
    return not secrettext.is_placeholder(comment[span.start : span.end])
