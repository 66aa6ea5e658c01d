"""Find the profiles that refer to a model."""

import re
from collections import defaultdict
from contextlib import suppress

from profman.findings import ProfmanError
from profman.formats import urls
from profman.hermes.layout import CONFIG, CRON_JOBS, DOTENV
from profman.hermes.route import Route
from profman.store import files, trash
from profman.store.root import Root

_MODEL_NAME_PATTERN = re.compile(rb"[\w.:/-]+")


class ModelUsers:
    """An index of the profiles, including deleted ones, that mention each model name.

    Files are searched as text, so that aliases, cron jobs and unparsable configs count too.
    """

    def __init__(self, root: Root) -> None:
        directories = [
            (name, root.get_profile_directory(name)) for name in root.list_profile_names()
        ]
        directories += [
            (f"{trash.parse_profile_name(directory)} (deleted)", directory)
            for directory in trash.list_directories(root)
        ]
        self._users: dict[bytes, dict[str, None]] = defaultdict(dict)
        for name, directory in directories:
            for file in (CONFIG, DOTENV, CRON_JOBS):
                for token in set(
                    _MODEL_NAME_PATTERN.findall(files.read_bytes(directory / file) or b"")
                ):
                    self._users[_normalize_token(token)][name] = None

    def list_profiles(self, model: str) -> list[str]:
        """Return the names of the profiles that mention `model`."""
        return list(self._users.get(_normalize_token(model.encode()), ()))


def _normalize_token(token: bytes) -> bytes:
    """Normalize a model name that may appear as a YAML key or with a provider prefix."""
    return token.lower().rstrip(b":").removesuffix(b":latest").rpartition(b"/")[2]


class RouteUsers:
    """The profiles that use a model on one particular server."""

    def __init__(self, root: Root) -> None:
        self._mentions = ModelUsers(root)
        self._routes: dict[str, list[Route]] = {}
        for name in root.list_profile_names():
            with suppress(ProfmanError):
                self._routes[name] = list(root.read_profile(name).endpoints.values())

    def list_profiles(self, url: str, model: str) -> list[str]:
        """Return the names of the profiles that use `model` on the server at `url`."""
        return [
            name
            for name in self._mentions.list_profiles(model)
            if self._uses_model(name, url, model)
        ]

    def list_discovered_routes(self) -> list[Route]:
        """Return the routes whose server Hermes discovers automatically and is running."""
        routes = (route for routes in self._routes.values() for route in routes)
        return [route for route in routes if route.llamacpp_status in ("managed", "detected")]

    def _uses_model(self, profile: str, url: str, model: str) -> bool:
        if profile not in self._routes:
            return True  # it is deleted or unreadable, so its text is the only evidence
        routes = self._routes[profile]
        on_server = [route for route in routes if urls.is_same_server(route.check_url, url)]
        if any(
            _normalize_token(route.model.encode()) == _normalize_token(model.encode())
            for route in routes
        ):
            return _normalize_name(model) in (_normalize_name(route.model) for route in on_server)
        return bool(on_server)  # something other than a route names it, such as a cron job


def _normalize_name(model: str) -> str:
    return (
        model.lower()
        .removesuffix(":latest")
        .removeprefix("registry.ollama.ai/")
        .removeprefix("library/")
    )
