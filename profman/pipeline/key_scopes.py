"""Look up which servers a stored API key belongs to in the other profiles of a root."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from profman.findings import ProfmanError
from profman.hermes.credentials import compute_key_fingerprint
from profman.planning.credential_scopes import CredentialScopes
from profman.profile import Profile
from profman.store.root import Root


class RootKeyScopes(Mapping[str, list[str]]):
    """The servers of the values in the `.env` of `profile`, by fingerprint.

    A copied or linked `.env` can contain a key that only another profile uses. The other
    profiles are read only when such a value is looked up.
    """

    def __init__(self, root: Root, profile: Profile) -> None:
        self._root = root
        self._profile = profile
        self._hosts: dict[str, list[str]] = {}

    def __getitem__(self, key_fingerprint: str) -> list[str]:
        if key_fingerprint not in self._hosts:
            self._hosts[key_fingerprint] = self._find_hosts(self._stored_keys[key_fingerprint])
        return self._hosts[key_fingerprint]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored_keys)

    def __len__(self) -> int:
        return len(self._stored_keys)

    @cached_property
    def _stored_keys(self) -> dict[str, str]:
        values = (value.strip() for value in self._profile.dotenv.values())
        return {compute_key_fingerprint(value): value for value in values}

    def _find_hosts(self, api_key: str) -> list[str]:
        hosts = []
        for name in self._root.list_profile_names():
            with suppress(ProfmanError):
                other = self._root.read_profile(name)
                if any(api_key in value for value in other.dotenv.values()):
                    hosts += CredentialScopes(other).hosts.get(compute_key_fingerprint(api_key), [])
        return list(dict.fromkeys(hosts))
