"""Record the prompt prefix of a profile's next session, by running Hermes on a copy of the profile."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from profman.facts import TRACE_PROMPT, is_cloud_name
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import urls
from profman.hermes import layout
from profman.hermes.prefix import Interface, PromptPrefix
from profman.hermes.route import MAIN
from profman.profile import Profile
from profman.servers.server import Server
from profman.simulator import Request, Response
from profman.store import prompt_files
from profman.verification.mock_servers import MockServerGroup
from profman.verification.sanitizer import sanitize_profile
from profman.verification.scratch_hermes import ScratchHermes

_MODEL_DESCRIPTION_PATH = "/api/show"
_PROMPT_NEUTRAL_FEATURES = ("hooks", "key_cmd", "the search for the llama.cpp server")


class PrefixRequest(NamedTuple):
    """The session whose prefix is needed."""

    profile: Profile
    root: Path
    interface: Interface
    directory: Path
    """The working directory of the session."""
    server: Server | None
    """The main model's server. Its description of the model decides which tools Hermes offers."""


def trace_prefix(hermes: ScratchHermes, request: PrefixRequest) -> PromptPrefix:
    """Return the prefix that Hermes sends for `request`. Raises `not-checked` if it sends none."""
    profile = request.profile
    with MockServerGroup() as mock_servers:
        copy = sanitize_profile(profile, mock_servers.start_recorder, keeps_prompt=True)
        route = copy.profile.routes[MAIN]
        mock_servers.models = [route.model]
        if request.server:
            mock_servers.fetch_metadata = partial(_forward_request, request.server, route.base_url)
        turn = hermes.run_session(
            {**copy.profile.contents, **_read_prompt_files(profile)},
            TRACE_PROMPT,
            interface=request.interface,
            directory=request.directory,
            is_default=profile.name == layout.DEFAULT,
        )
        recorded = [sent for sent in mock_servers.recorded_requests if sent.trace_prompt]
    if not recorded:
        message = f"In the rehearsal, Hermes sent no request. Its output was: {turn.summary}"
        fix = build_fix(Operation.CHECK, profile=profile.name, rehearse=True)
        raise create_error(FindingCode.NOT_CHECKED, message, fix)
    body = recorded[0].body
    replacements = hermes.map_paths(turn.home, request.root, profile)
    omitted = [name for name in copy.disabled_features if name not in _PROMPT_NEUTRAL_FEATURES]
    return PromptPrefix(
        messages=_replace_text(body["messages"][:-1], replacements),
        tools=_replace_text(body.get("tools", []), replacements),
        omitted=(*omitted, *_list_uncopied_settings(profile)),
    )


def _read_prompt_files(profile: Profile) -> dict[str, bytes | None]:
    """Return the persona, memories and skills unredacted, since they go only to the user's model."""
    contents = {layout.SOUL: profile.contents.get(layout.SOUL)}
    for path in prompt_files.list_prompt_files(profile.path):
        contents[str(path.relative_to(profile.path))] = path.read_bytes()
    return contents


def _list_uncopied_settings(profile: Profile) -> list[str]:
    """Return the settings that affect the prompt, but would run code or read files in a copy."""
    settings = profile.settings
    backend = settings.get_value("terminal", "backend") or settings.get_variable("TERMINAL_ENV")
    is_set_by_key = {
        "memory.provider": settings.get_value("memory", "provider").text != "",
        "terminal.backend": backend.text not in ("", "local"),
        "prefill_messages_file": settings.get_value("prefill_messages_file").text != "",
    }
    return [key for key, is_set in is_set_by_key.items() if is_set]


def _forward_request(
    server: Server, mock_url: str, origin: str, request: Request
) -> Response | None:
    """Return the response of `server`, if `request` only asks its mock for a description."""
    is_description = request.path.endswith(_MODEL_DESCRIPTION_PATH)
    if origin != urls.format_origin(mock_url) or not (is_description or request.method == "GET"):
        return None
    # Ollama would forward the description of such a model to its hosted service.
    if any(is_cloud_name(str(value)) for value in request.body.values()):
        return None
    path = request.path.removeprefix(urlsplit(urls.get_server_root(mock_url)).path)
    endpoint = server.endpoint
    with suppress(ProfmanError):
        body = request.body if is_description else None
        response = server.client.send_request(endpoint, endpoint.root_url + path, body)
        return Response(response.text if response.data is None else response.data, response.status)
    return None


def _replace_text(data: Any, replacements: Mapping[str, str]) -> Any:
    """Return the JSON `data` with `replacements` made in each string, the earlier ones first."""
    if isinstance(data, dict):
        return {key: _replace_text(value, replacements) for key, value in data.items()}
    if isinstance(data, list):
        return [_replace_text(item, replacements) for item in data]
    if not isinstance(data, str):
        return data
    pattern = "|".join(map(re.escape, replacements))
    return re.sub(pattern, lambda match: replacements[match[0]], data)
