"""Track the servers that each API key of a draft may be sent to."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from profman.formats import keypath, urls
from profman.hermes import credentials
from profman.hermes.credentials import compute_key_fingerprint
from profman.hermes.route import Route
from profman.hermes.settings import Settings
from profman.profile import Profile


class CredentialScopes(Mapping[str, list[str]]):
    """The origins that each API key is authorized for, by its fingerprint.

    A key's scope is the recorded one, else the origins that it was sent to before the change,
    else the provider whose variable contains it. Only explicit user input extends a scope.
    """

    def __init__(self, before: Profile) -> None:
        self._before = before
        self.root_hosts: Mapping[str, list[str]] = {}
        """The origins that the other profiles authorize for a key that is not in `hosts`."""

    @cached_property
    def hosts(self) -> dict[str, list[str]]:
        """This profile's own scopes. Most changes to a profile without a key never read them."""
        before = self._before
        hosts: dict[str, list[str]] = keypath.copy_data(before.state.key_hosts)
        _authorize_routes(hosts, before.routes.values())
        known_fingerprints = set(hosts)
        _authorize_routes(hosts, before.endpoints.values())
        for key, url in credentials.list_provider_keys(before.settings):
            if compute_key_fingerprint(key) not in known_fingerprints:
                _authorize_key(hosts, key, url)
        return hosts

    def __getitem__(self, key_fingerprint: str) -> list[str]:
        if key_fingerprint in self.hosts:
            return self.hosts[key_fingerprint]
        return self.root_hosts[key_fingerprint]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.root_hosts, *self.hosts]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def copy(self) -> CredentialScopes:
        other = copy.copy(self)
        other.hosts = keypath.copy_data(self.hosts)
        return other

    def authorize_key(self, key: str, url: str) -> None:
        """Add the origin of `url` to the scope of `key`."""
        _authorize_key(self.hosts, key, url)

    def build_stored_scopes(self, after: Settings, routes: Iterable[Route]) -> dict[str, list[str]]:
        """Return the `key_hosts` to store for the settings `after` and their `routes`.

        The stored value is returned unchanged if no credential has a new destination.
        """
        routes = list(routes)
        previous_routes = self._before.endpoints.values()
        recorded = self._before.state.key_hosts
        if _collect_destinations(previous_routes) == _collect_destinations(routes):
            return recorded
        for route in routes:
            for credential in route.misdirected_credentials:
                if not credential.is_inherited:
                    self.hosts.setdefault(
                        compute_key_fingerprint(credential.value), list(credential.allowed_servers)
                    )
        _authorize_routes(self.hosts, routes)
        sent_digests = {
            compute_key_fingerprint(credential.value)
            for route in (*previous_routes, *routes)
            for credential in route.credentials
        }
        stored_leaves = keypath.list_leaves([after.dotenv, after.expand_variables(after.config)])
        stored_digests = {compute_key_fingerprint(str(value)) for _, value in stored_leaves}
        retained = sent_digests | (stored_digests & recorded.keys())
        return {digest: hosts for digest, hosts in self.hosts.items() if digest in retained}


def _authorize_routes(hosts: dict[str, list[str]], routes: Iterable[Route]) -> None:
    for route in routes:
        for credential in route.credentials:
            if not credential.is_misdirected:
                _authorize_key(hosts, credential.value, route.base_url)


def _authorize_key(hosts: dict[str, list[str]], key: str, url: str) -> None:
    if origin := urls.format_origin(url):
        origins = hosts.setdefault(compute_key_fingerprint(key), [])
        if origin not in origins:
            origins.append(origin)


def _collect_destinations(routes: Iterable[Route]) -> set[tuple[str, str, bool]]:
    return {
        (credential.value, urls.format_origin(route.base_url), credential.is_misdirected)
        for route in routes
        for credential in route.credentials
    }
