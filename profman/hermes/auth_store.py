"""Parse and filter `auth.json`, which stores Hermes's API key pools and OAuth grants."""

import json
from typing import Any, NamedTuple

from profman.formats import keypath


class FilteredStore(NamedTuple):
    """The content of `auth.json` without its OAuth grants."""

    content: bytes | None
    """None if no API key remains."""
    is_incomplete: bool
    """Whether anything was removed."""


def parse_pools(content: bytes | None) -> dict[str, list[dict[str, Any]]]:
    """Return the entries of each provider's credential pool."""
    pools = _parse_store(content).get("credential_pool")
    if not isinstance(pools, dict):
        return {}
    return {
        provider: [entry for entry in entries if isinstance(entry, dict)]
        for provider, entries in pools.items()
        if isinstance(entries, list)
    }


def remove_oauth_grants(content: bytes) -> FilteredStore:
    """Return the `auth.json` in `content` with only its API keys.

    A refresh token is single-use, so using a copy would revoke the original.
    """
    store = _parse_store(content)
    is_incomplete = not store
    pools = {}
    for provider, entries in parse_pools(content).items():
        api_keys = [entry for entry in entries if not _is_oauth_grant(entry)]
        if api_keys != entries:
            is_incomplete = True
        if api_keys:
            pools[provider] = api_keys
    logins = {}
    if isinstance(store.get("providers"), dict):
        for provider, login in store["providers"].items():
            if _is_oauth_grant(login):
                is_incomplete = True
            else:
                logins[provider] = login
    filtered = {key: value for key, value in store.items() if not _is_oauth_grant({key: value})}
    if filtered != store:
        is_incomplete = True
    if not pools and not logins:
        return FilteredStore(None, is_incomplete)
    filtered |= {"credential_pool": pools, "providers": logins}
    return FilteredStore(json.dumps(filtered, indent=2).encode(), is_incomplete)


def _parse_store(content: bytes | None) -> dict[str, Any]:
    try:
        store = json.loads(content or b"{}")
    except ValueError, RecursionError:
        return {}
    return store if isinstance(store, dict) else {}


def _is_oauth_grant(entry: Any) -> bool:
    for path, value in keypath.list_leaves(entry):
        if not path or not value:
            continue
        if path[-1] in ("refresh_token", "refreshToken") or str(value).startswith("sk-ant-oat"):
            return True
        if path[-1] == "auth_type" and "oauth" in str(value).lower():
            return True
    return False
