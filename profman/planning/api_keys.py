"""Store API keys in a draft's `.env`, without overwriting a variable that may be in use."""

from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.text import format_list
from profman.hermes import secrets
from profman.hermes.other_endpoints import list_credential_routes
from profman.planning.draft import Draft


def store_secret(draft: Draft, name: str, value: str) -> str:
    """Store the secret `value` in `.env` as `name`, and return the `${NAME}` reference to it.

    If `name` is in use for another value, a numeric suffix is appended.
    """
    variable = name
    suffix = 1
    while not _can_store_value(draft, variable, value):
        suffix += 1
        variable = f"{name}_{suffix}"
    draft.set_variable(variable, value)
    return f"${{{variable}}}"


def replace_variable(draft: Draft, name: str, value: str) -> None:
    """Set the variable `name`, whose name Hermes prescribes, to `value`.

    Raises `file-shared` if that would overwrite a value in a `.env` that other profiles read.
    """
    if draft.dotenv_readers and draft.dotenv.get(name, value) != value:
        command = build_fix(Operation.CONFIG_SET, name, profile=draft.name)
        raise create_error(
            FindingCode.FILE_SHARED,
            f"{name} already has a value in .env, which {format_list(draft.dotenv_readers)} reads too.",
            Fix(t"To replace the value for all of these profiles: {command}"),
        )
    draft.set_variable(name, value)


def remove_unused_secrets(draft: Draft) -> None:
    """Remove the secrets that profman stored for a route that `draft` has replaced."""
    managed_variables = [
        name for name in draft.dotenv if name.startswith(secrets.MANAGED_VARIABLE_PREFIX)
    ]
    for name in managed_variables:
        if _references_variable(draft.base.config, name) and _is_unused_variable(draft, name):
            draft.set_variable(name, None)


def authorize_credentials(draft: Draft, *texts: str) -> None:
    """Authorize each credential in the user-supplied `texts` for the endpoints that now use it."""
    if not texts:
        return
    for route in list_credential_routes(draft.settings):
        for credential in route.credentials:
            if not credential.is_inherited and any(credential.value in text for text in texts):
                draft.credential_scopes.authorize_key(credential.value, route.base_url)


def authorize_credentials_at(draft: Draft, *paths: KeyPath) -> None:
    """Authorize the credentials at `paths` for the endpoints that use them.

    A referenced variable is authorized only with the value that the process environment exports.
    """
    environ = draft.base.environ
    texts = []
    for path in paths:
        for _, text in keypath.list_leaves(draft.get_value(*path), path):
            if not isinstance(text, str):
                continue
            texts.append(text)
            texts += [
                environ[name]
                for name in (text, *VARIABLE_REFERENCE.findall(text))
                if name in environ
            ]
    authorize_credentials(draft, *texts)


def _can_store_value(draft: Draft, name: str, value: str) -> bool:
    if name in draft.dotenv:
        return draft.dotenv[name] == value or _is_unused_variable(draft, name)
    return draft.base.environ.get(name) == value or not _references_variable(draft.config, name)


def _is_unused_variable(draft: Draft, name: str) -> bool:
    """Return whether the variable `name` can be overwritten or removed.

    A variable that the config never referenced may belong to a skill, a tool or another profile.
    """
    is_for_config = name.startswith(secrets.MANAGED_VARIABLE_PREFIX) or _references_variable(
        draft.base.config, name
    )
    is_unchanged = draft.dotenv[name] == draft.base.dotenv.get(name)
    return (
        is_for_config
        and is_unchanged
        and not draft.dotenv_readers
        and not _references_variable(draft.config, name)
    )


def _references_variable(config: dict[Any, Any], variable: str) -> bool:
    texts = (value for _, value in keypath.list_leaves(config) if isinstance(value, str))
    return any(variable in VARIABLE_REFERENCE.findall(text) or text == variable for text in texts)
