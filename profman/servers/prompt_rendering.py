"""Have Ollama render a request with the model's chat template, without evaluating the prompt."""

from typing import Any

from profman.findings import ProfmanError
from profman.formats import keypath
from profman.servers.probe_session import PROBE_MESSAGES, ProbeSession


def fetch_rendered_prompt(session: ProbeSession, request: dict[str, Any]) -> str:
    """Return the prompt for `request` with the route's fields, or "" if the server returns none.

    `_debug_render_only` is not a stable part of Ollama's API, so callers need a fallback.
    """
    if not session.server.traits.renders_prompts:
        return ""
    body = {
        **session.fields,
        **session.keep_alive_fields,
        "model": session.route.model,
        "messages": PROBE_MESSAGES,
        **request,
        "stream": False,
        "_debug_render_only": True,
    }
    try:
        response = session.server.send_one_token_request(body, session.timeout)
    except ProfmanError:
        return ""
    prompt = keypath.get_value(response.data, ("_debug_info", "rendered_template"))
    return prompt if isinstance(prompt, str) else ""
