"""Find and mask the secrets in a profile, to keep them out of output and archives."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.formats import keypath, secrettext
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.secrettext import SecretEvidence, SecretSpan, is_secret_name
from profman.formats.section_cache import cache_by_section
from profman.hermes import providers

MASK = "********"
MANAGED_VARIABLE_PREFIX = "PROFILE_"
"""The prefix of the variables that profman creates, which no provider or platform reads."""

_PLACEHOLDERS = frozenset(
    {*providers.PLACEHOLDERS, "ollama", "lm-studio", "lmstudio", "not-needed", "empty", "local"}
    | {"oauth"}
)
_HEADER_SECTIONS = ("headers", "default_headers", "extra_headers")
_PLAIN_HEADER = (
    r"(?i)accept.*|content-.*|user-agent|.*referer|origin|host|x-title|.*-(version|beta)"
)
_PROSE = r"(^|_)(prompts?|personalities|description|instructions?|hints?|message|text)$"
_COMMANDS = r"(^|_)(commands?|cmd|hooks|script)($|_)"
_SHELL_COMMAND_FLAGS = ("-c", "-lc", "/c", "-Command")
_AUTH_KEY = r"(^|_)auth$"
_AUTH_MODE = (
    r"auto|subscription|api[-_]key|o?auth2?|oidc|bearer|basic|header|token|nous|off|required"
)
"""The values with which a key named `auth` selects an authentication method."""
_PGPASS_PASSWORD = r"(?m)^[\w.*-]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)"
_NETRC_PASSWORD = r"\b(?:login|machine)\s+\S+\s+password\s+(\S+)"
_MODEL_NAME = r"(^|_)(model|models|default|voice|voice_id)$"

SECRET_FILE = (
    r"\.env(?!\.(example|sample|template)$)(\..*)?|.*\.(env|key|p12|pfx|kdbx|jks|keystore|ppk)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|credentials|mcp-tokens"
    r"|\.(envrc|netrc|npmrc|pypirc|pgpass|git|git-credentials|ssh|aws|gnupg|profman)"
    r"|\.(htpasswd|dockercfg|s3cfg|boto|vault-token|my\.cnf)|_netrc|kubeconfig|login data"
    r"|\.?(auth|oauth|token|secrets?|credentials?|cookies?)\.(json|ya?ml|txt|toml|ini)(\.bak)?"
)
"""Matches the names of files and directories that are credential stores."""
SUSPECT_FILE = (
    r".*\.(pem|bak)|\.env.*"
    r"|(.*[._-])?(auth|oauth|tokens?|secrets?|credentials?|cookies?)([._-].*)?\.(json|ya?ml|txt|toml|ini)"
)
"""Matches names that may be credential stores: `google_token.json` is, `design-tokens.json` is not."""


class SecretMatch(NamedTuple):
    """A part of a value in the config that may be a credential."""

    path: KeyPath
    text: str
    span: SecretSpan
    is_entire_value: bool = False
    """Whether the secret is the entire value of a key such as `api_key`."""


def is_secret_path(path: KeyPath) -> bool:
    """Return whether the key at `path`, or the list that contains it, has a secret's name."""
    if not path:
        return False
    is_list_item = len(path) > 1 and type(path[-1]) is int
    name = path[-2] if is_list_item else path[-1]
    return is_secret_name(name) or path == ("model", "api")


def is_credential_path(path: KeyPath) -> bool:
    """Return whether `path` has a secret's name, or is a header that may authenticate."""
    return is_secret_path(path) or _is_credential_header(path)


def is_plaintext(value: Any) -> bool:
    """Return whether `value` is a literal secret, as opposed to a reference or a placeholder."""
    if (
        not isinstance(value, str | int)
        or isinstance(value, bool)
        or VARIABLE_REFERENCE.search(str(value))
    ):
        return False
    text = str(value).strip()
    if text.startswith("op://"):  # a reference to a 1Password item
        return False
    return providers.is_usable_key(text) and text.lower() not in _PLACEHOLDERS


def is_non_secret_header(name: object) -> bool:
    """Return whether `name` is a standard HTTP header that never carries a credential."""
    return bool(re.fullmatch(_PLAIN_HEADER, str(name)))


def is_prose_or_command(config: Any, path: KeyPath) -> bool:
    """Return whether the value at `path` is prose or a shell command, which profman never edits."""
    index = path[-1]
    if type(index) is int and index:
        previous_argument = keypath.get_value(config, (*path[:-1], index - 1))
        return previous_argument in _SHELL_COMMAND_FLAGS or is_prose_or_command(config, path[:-1])
    return _has_matching_key(path, _PROSE) or _has_matching_key(path, _COMMANDS)


def find_secrets(
    data: Any, path: KeyPath = (), known: Collection[str] = ()
) -> Iterator[SecretMatch]:
    """Yield each possible credential in `data`, which is the value at `path`.

    `known` are secrets from other sources, whose occurrences in `data` are also yielded.
    """
    if not path and isinstance(data, dict) and "value" not in data:  # not an envelope
        return _find_section_secrets(data, tuple(known))
    return _find_leaf_secrets(data, path, known)


@cache_by_section
def _find_section_secrets(config: dict[Any, Any], known: tuple[str, ...]) -> Iterator[SecretMatch]:
    return _find_leaf_secrets(config, (), known)


def _find_leaf_secrets(data: Any, path: KeyPath, known: Collection[str]) -> Iterator[SecretMatch]:
    previous_items = ["", ""]
    for leaf_path, value in keypath.list_leaves(data, path):
        if type(value) not in (str, int) or value == "":
            continue
        text = str(value)
        if not leaf_path or type(leaf_path[-1]) is not int or leaf_path[-1] == 0:
            previous_items = ["", ""]
        if _is_envelope_value(data, leaf_path[len(path) :]) and is_plaintext(value):
            yield SecretMatch(
                leaf_path, text, SecretSpan(0, len(text), SecretEvidence.NAME), is_entire_value=True
            )
            continue
        yield from _find_secrets_in_value(leaf_path, text, previous_items, known)
        previous_items = [previous_items[1], text]


def contains_secrets(data: Any, path: KeyPath = (), known: Collection[str] = ()) -> bool:
    return any(True for _ in find_secrets(data, path, known))


def index_dotenv_secrets(dotenv: Mapping[str, str], config: Any) -> dict[str, str]:
    """Map each secret in `dotenv` that is distinctive enough to search for to its variable."""
    variable_by_secret = _find_dotenv_secrets(dotenv, config)
    return {
        secret: name
        for secret, name in variable_by_secret.items()
        if secrettext.is_distinctive(secret)
    }


def _find_dotenv_secrets(dotenv: Mapping[str, str], config: Any) -> dict[str, str]:
    if not dotenv:
        return {}
    credential_variables = set(_find_credential_variables(config))
    variable_by_secret = {}
    for name, value in dotenv.items():
        is_credential = name in credential_variables or name.startswith(MANAGED_VARIABLE_PREFIX)
        for secret in find_secrets(value, ("token",) if is_credential else (name,)):
            if secret.span.evidence > SecretEvidence.APPEARANCE:
                variable_by_secret[secret.text] = name
    return variable_by_secret


@cache_by_section
def _find_credential_variables(config: Any) -> Iterator[str]:
    for path, value in keypath.list_leaves(config):
        if is_credential_path(path):
            yield from VARIABLE_REFERENCE.findall(str(value))
        elif path and str(path[-1]).endswith("key_env"):
            yield str(value)


def list_dotenv_secrets(dotenv: Mapping[str, str], config: Any) -> list[str]:
    """Return the values of secret variables, and the long random values of any other variable."""
    values = list(_find_dotenv_secrets(dotenv, config))
    for name, value in dotenv.items():
        is_token = re.fullmatch(r"[\w+=-]{24,}", value) and secrettext.is_random_token(value)
        if is_token and not re.search(r"_(ID|MODEL|VOICE|NAME)$", name):
            values.append(value)
    return values


def list_data_secrets(data: Any) -> list[str]:
    """Return the values in `data` that are secrets by their name or form."""
    values = []
    for secret in find_secrets(data):
        has_secret_name = bool(secret.path) and secrettext.is_strong_secret_name(
            str(secret.path[-1])
        )
        is_specific = has_secret_name or secrettext.is_distinctive(secret.text)
        if secret.span.evidence > SecretEvidence.APPEARANCE and is_specific:
            values.append(secret.text)
    return values


def list_store_secrets(text: str) -> list[str]:
    """Return the secrets in a credential store: JSON, a bare token, or lines of text."""
    passwords = [*re.findall(_PGPASS_PASSWORD, text), *re.findall(_NETRC_PASSWORD, text)]
    return passwords + _list_labelled_secrets(text)


def _list_labelled_secrets(text: str) -> list[str]:
    if re.fullmatch(r"[\w+/=.:-]{16,}", text.strip()):
        return [text.strip()]
    try:
        return list_data_secrets(json.loads(text))
    except ValueError, RecursionError:
        return [text[start:end].strip() for start, end, _ in secrettext.find_named_secrets(text)]


def replace_secrets(data: Any, path: KeyPath, replacements: Mapping[SecretMatch, str]) -> Any:
    """Return a copy of `data`, the value at `path`, with each secret in `replacements` replaced."""
    # The list gives a scalar `data` a parent, so that it can be assigned by path.
    wrapper = [keypath.copy_data(data)]
    for secret in sorted(replacements, key=lambda secret: -secret.span.start):
        relative_path = (0, *secret.path[len(path) :])
        text = str(keypath.get_value(wrapper, relative_path))
        new_text = text[: secret.span.start] + replacements[secret] + text[secret.span.end :]
        keypath.set_value(wrapper, relative_path, new_text)
    return wrapper[0]


def mask_secrets(data: Any, path: KeyPath = (), known: Collection[str] = ()) -> Any:
    """Return a copy of `data` with `MASK` in place of each secret that `find_secrets` yields."""
    return replace_secrets(data, path, dict.fromkeys(find_secrets(data, path, known), MASK))


def mask_text(text: str) -> str:
    return str(mask_secrets(text))


def build_variable_name(path: KeyPath) -> str:
    """Return the name of the `.env` variable in which to store the secret at `path`."""
    skipped = ("providers", "custom_providers", "servers", "headers", "env", "extra")
    name = "_".join(str(part) for part in path if part not in skipped)
    return MANAGED_VARIABLE_PREFIX + re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")


def _is_envelope_value(data: Any, path: KeyPath) -> bool:
    """Return whether `path` is the secret of an `{"encoding", "value"}` envelope."""
    if path[-1:] != ("value",):
        return False
    return set(keypath.get_value(data, path[:-1])) == {"encoding", "value"}


def _find_secrets_in_value(
    path: KeyPath, value: str, previous_items: list[str], known: Collection[str]
) -> Iterator[SecretMatch]:
    """Yield the secrets in `value`. `previous_items` are the two list items that precede it."""
    if value_evidence := _get_value_evidence(path, value, previous_items):
        start = secrettext.find_credential_start(value)
        if is_plaintext(value[start:]):
            span = SecretSpan(start, len(value.rstrip()), value_evidence)
            yield SecretMatch(path, value[span.start : span.end], span, is_entire_value=True)
            return
    # An argument is scanned together with the flag that precedes it.
    previous = previous_items[1]
    flag = f"{previous} " if previous.startswith("-") and " " not in previous else ""
    for start, end, evidence in secrettext.find_possible_secrets(flag + value, known):
        span = SecretSpan(max(start - len(flag), 0), end - len(flag), evidence)
        text = value[span.start : span.end]
        if span.end > 0 and (text in known or _is_plausible_secret(path, text, evidence)):
            yield SecretMatch(path, text, span)


def _get_value_evidence(
    path: KeyPath, value: str, previous_items: list[str]
) -> SecretEvidence | None:
    """Return the evidence that all of `value` is a secret, or None if there is none."""
    if is_secret_path(path) and not _has_matching_key(path, "personalities"):
        is_mode = re.search(_AUTH_KEY, str(path[-1])) and re.fullmatch(_AUTH_MODE, value)
        return None if is_mode or secrettext.is_file_path(value) else SecretEvidence.NAME
    # As in `--headers X-Api-Key VALUE` and `--env API_KEY VALUE`.
    flag, name = previous_items
    if flag.startswith("-") and name[:1].isalpha() and is_secret_name(name) and "=" not in name:
        return SecretEvidence.APPEARANCE if not re.match(r"-|[a-z0-9.-]+/", value) else None
    if previous_items[1].startswith("--") and secrettext.is_strong_secret_name(previous_items[1]):
        return (
            None if value.startswith("-") or secrettext.is_file_path(value) else SecretEvidence.NAME
        )
    if _is_credential_header(path) and secrettext.is_distinctive(value):
        return SecretEvidence.APPEARANCE
    return None


def _is_plausible_secret(path: KeyPath, text: str, evidence: SecretEvidence) -> bool:
    if evidence is SecretEvidence.FORM:
        return not _has_matching_key(path, _PROSE) or secrettext.is_distinctive(text)
    if path and re.search(_MODEL_NAME, str(path[-1]), re.IGNORECASE):
        return False
    if _has_matching_key(path, _PROSE):
        return secrettext.is_plausible_secret(text.split()[0].rstrip(".,;"))
    return text.lower() not in _PLACEHOLDERS


def _is_credential_header(path: KeyPath) -> bool:
    return len(path) > 1 and path[-2] in _HEADER_SECTIONS and not is_non_secret_header(path[-1])


def _has_matching_key(path: KeyPath, pattern: str) -> bool:
    """Return whether a key in `path` matches `pattern`, ignoring user-defined names.

    Under `mcp_servers` and `providers`, the names of servers and variables are user-defined.
    """
    keys = path[2:3] if path[:1] in (("mcp_servers",), ("providers",)) else path
    return any(isinstance(key, str) and re.search(pattern, key) for key in keys)
