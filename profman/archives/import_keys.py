"""Prevent the receiver's API keys from being sent to the servers that an archive names.

A variable in a profile's `.env` overrides the shell's, for Hermes and for profman. Each exposed
variable is therefore masked: written there with an empty value, until the user sets it.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from profman.archives.tar_format import Members
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, build_warning, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, chain_fixes
from profman.formats import envfile, urls
from profman.formats.text import BOM, detect_newline, format_list
from profman.hermes import auth_store, exposure, layout, resolve, secrets, variables
from profman.hermes.route import MAIN, Route, Slot
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.store import files
from profman.store.root import Root

_MASK_COMMENT = (
    "# Empty, so that your own keys are not sent to the servers of this imported profile."
)
_TRUST_ADVICE = "If you trust the archive's servers with the credential, add --force."
_MAX_LISTED_VARIABLES = 30


class KeyIsolation:
    """Finds and masks the exposed variables of one profile in an archive."""

    def __init__(self, root: Root, members: Members) -> None:
        self._root = root
        self._documents = _parse_documents(members)
        self._root_variables = _read_root_variables(root)
        self._receiver_variables = {**os.environ, **self._root_variables, **root.overlay.dotenv}

    def list_root_conflicts(self, profile: Profile) -> list[str]:
        """Return the variables of `default` that `profile` would send if it became `default`."""
        return [
            name for name in self._list_exposed(Draft(profile)) if self._root_variables.get(name)
        ]

    def check_shared_credentials(self, draft: Draft) -> list[Finding]:
        """Return an error for each exposed credential that no line in `.env` can mask."""
        findings = []
        pinned = [name for name in self._list_exposed(draft) if self._root.overlay.dotenv.get(name)]
        if pinned:
            message = f"The managed .env sets {format_list(pinned)}, which would be sent to the archive's servers."
            findings.append(build_error(FindingCode.KEY_LEAK, message, _TRUST_ADVICE))
        pools = auth_store.parse_pools(files.read_bytes(self._root.path / layout.AUTH))
        for name, url in dict.fromkeys(exposure.list_pool_urls(draft.settings)):
            pool_urls = [
                str(entry.get("base_url"))
                for entry in pools.get(name, ())
                if secrets.is_plaintext(entry.get("access_token"))
            ]
            if not all(urls.is_same_server(pool_url, url) for pool_url in pool_urls):
                message = f"Hermes would send your API key for {name} in {layout.AUTH} to {urls.format_origin(url)}."
                findings.append(build_error(FindingCode.KEY_LEAK, message, _TRUST_ADVICE))
        return findings

    def mask_variables(self, draft: Draft) -> None:
        """Mask the exposed variables in `draft`'s `.env`. Warn about those the receiver has set."""
        exposed = self._list_exposed(draft)
        _require_unexposed_provider_key(draft, exposed)
        interpolated = [name for name in exposed if f"${{{name}" in draft.dotenv_text]
        names = [name for name in exposed if name not in draft.dotenv or name in interpolated]
        if not names:
            return
        draft.set_dotenv(_prepend_masks(draft.dotenv_text, names))
        # Masking changes no route, so the checks must not count it as an edit.
        base_text = _prepend_masks(draft.base.get_text(layout.DOTENV), names)
        contents = {**draft.base.contents, layout.DOTENV: base_text.encode()}
        draft.base = replace(draft.base, contents=contents)
        hidden = [
            name for name in names if self._receiver_variables.get(name) and not draft.dotenv[name]
        ]
        if hidden:
            message = (
                f"The profile would send your own {format_list(hidden, _MAX_LISTED_VARIABLES)} to "
                "servers that the archive names, so its .env has an empty value instead."
            )
            fix = chain_fixes(
                build_fix(Operation.CONFIG_SET, name, profile=draft.name) for name in hidden
            )
            draft.findings.append(build_warning(FindingCode.IMPORT_KEY_WITHHELD, message, fix))

    def _list_exposed(self, draft: Draft) -> list[str]:
        return exposure.list_exposed_variables(
            draft.settings, draft.dotenv_text, self._documents, self._receiver_variables
        )


def list_unconfigured_slots(draft: Draft) -> list[Slot]:
    """Return the slots whose URL or credentials need a variable that has no value yet."""
    unset_names = [
        name
        for name in variables.list_referenced_variables(draft.settings)
        if not draft.dotenv.get(name)
    ]
    references = {name: f"${{{name}}}" for name in unset_names}
    settings = replace(draft.settings, dotenv={**draft.settings.dotenv, **references})
    return [
        route.slot
        for route in resolve.resolve_routes(settings).values()
        if _has_unset_variables(route)
    ]


def _has_unset_variables(route: Route) -> bool:
    lacks_key = not route.api_key and (route.is_hosted or route.built_in_provider is not None)
    return lacks_key or "${" in f"{route.api_key}{route.base_url}{route.headers}"


def _require_unexposed_provider_key(draft: Draft, exposed: list[str]) -> None:
    """Raise if `--provider` stored a key under a fixed name that the archive also refers to."""
    route = draft.get_route(MAIN)
    if not route.built_in_provider or exposure.is_foreign_url(
        draft.settings, route.base_url, route.provider
    ):
        return
    for name in route.built_in_provider.key_variables:
        if name in exposed and draft.dotenv.get(name) != draft.base.dotenv.get(name):
            message = (
                f"The archive has another reference to {name}, which would expose your API key."
            )
            raise create_error(
                FindingCode.KEY_LEAK,
                message,
                "Import the archive without the API key, and review its config first.",
            )


def _prepend_masks(text: str, names: list[str]) -> str:
    """Return `text` with an empty assignment for each of `names` prepended.

    The assignments come first, since a later line may interpolate them.
    """
    lines = [_MASK_COMMENT, *(f"{name}=" for name in names), text.removeprefix(BOM)]
    return detect_newline(text).join(lines)


def _parse_documents(members: Members) -> dict[str, Any]:
    """Return the JSON settings, such as `honcho.json` and `cron/jobs.json`, by their owner."""
    documents: dict[str, Any] = {}
    for path, member in members.items():
        if len(path) <= 2 and path[-1].endswith(".json") and path[0] not in ("sessions", "skills"):
            with suppress(ValueError, RecursionError):
                documents.setdefault(path[0].removesuffix(".json"), []).append(
                    json.loads(member.data)
                )
    return documents


def _read_root_variables(root: Root) -> Mapping[str, str]:
    values: dict[str, str] = {}
    for name in (".op.env", layout.DOTENV):
        with suppress(ProfmanError):  # Hermes cannot read such a file either
            text = envfile.decode_dotenv(files.read_bytes(root.path / name) or b"", name)
            values |= envfile.parse_dotenv(text, os.environ)
    return values
