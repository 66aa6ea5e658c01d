"""`models`: list the models of the local servers, with their capabilities."""

from dataclasses import dataclass

from profman.facts import Model
from profman.features.model_users import RouteUsers
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, Report, create_error
from profman.formats import urls
from profman.pipeline.context import Context, feature


@dataclass
class ModelRow:
    """One model on one server. A field is `None` if its value is unknown.

    `trained` is the maximum context length, and `served` is the one that the server uses. `hermes`
    is whether Hermes can use the model, and `reason` explains any value but `True`.
    """

    name: str
    server: str
    base_url: str
    thinks: bool | None
    tools: bool | None
    trained: int | None
    served: int | None
    hermes: bool | None
    reason: str
    size: int | None
    """The size in bytes. A derived model shares the storage of its base model."""
    loaded: bool | None
    used_by: list[str]


@dataclass(kw_only=True)
class Models(Report):
    """The models of the servers that were queried."""

    models: list[ModelRow]


@feature
def list_models(context: Context, base_url: str | None = None, api_key: str = "") -> Models:
    """List the models of one server, or of all running local servers.

    Args:
        base_url: The URL of the server. By default, local servers are discovered.
        api_key: The API key for `base_url`.

    Returns:
        One row for each model on each server.

    Raises:
        ProfmanError: `usage` if `api_key` is given without `base_url`, or `offline` is set;
            `server-unreachable` if no server responds; `key-rejected` if the server at `base_url`
            rejects the API key.
    """
    if api_key and not base_url:
        raise create_error(
            FindingCode.USAGE,
            "An API key requires a base URL, because the key is sent to only one server.",
            "Add --base-url URL.",
        )
    servers = context.servers
    users = RouteUsers(context.root)
    rows = []
    failures: list[Finding] = []
    api_keys = (
        {urls.normalize_base_url(base_url): api_key} if base_url else _find_servers(context, users)
    )
    for url, server_key in api_keys.items():
        server = servers.get_server(servers.build_route(url, api_key=server_key))
        for name in sorted(server.listed_models or ()):
            try:
                model = servers.get_model(servers.build_route(url, name, server_key))
            except ProfmanError as failure:
                model = Model(name, server.traits)
                failures += failure.findings
            hermes, reason = _check_hermes_support(model, servers.rules.min_context_length)
            row = ModelRow(
                name=name.removesuffix(":latest"),
                server=server.traits.name,
                base_url=url,
                thinks=model.supports_thinking,
                tools=model.supports_tools,
                trained=model.max_context_length,
                served=model.served_context_length,
                hermes=hermes,
                reason=reason,
                size=model.size_bytes or None,
                loaded=server.is_loaded(model),
                used_by=users.list_profiles(url, name),
            )
            rows.append(row)
    if not base_url:
        failures += servers.find_api_key_errors(list(api_keys))
    return Models(
        findings=[finding.downgrade_to_warning() for finding in dict.fromkeys(failures)],
        models=rows,
    )


def _find_servers(context: Context, users: RouteUsers) -> dict[str, str]:
    """Return the API key of each local server by URL, including those that Hermes discovers."""
    api_keys = {route.base_url: route.api_key for route in users.list_discovered_routes()}
    managed = context.root.llamacpp.read_managed_server()
    if managed and managed.is_running:
        api_keys[managed.url] = managed.api_key
    try:
        running = context.servers.discover_servers()
    except ProfmanError:
        if not api_keys:
            raise
        running = {}
    others = [
        url for url in running if not any(urls.is_same_server(url, known) for known in api_keys)
    ]
    return dict.fromkeys(others, "") | api_keys


def _check_hermes_support(model: Model, min_context_length: int) -> tuple[bool | None, str]:
    """Return whether Hermes can use `model` (`None` if unknown), and a short reason if not."""
    if model.non_chat_kind:
        return False, model.non_chat_kind
    if model.max_context_length and model.max_context_length < min_context_length:
        return False, "too small"
    if model.supports_tools is False:
        return False, "no tools"
    if (
        model.max_available_context_length
        and model.max_available_context_length < min_context_length
    ):
        return False, "served too small"
    if model.max_available_context_length and model.supports_tools:
        return True, ""
    if model.is_remote:
        return None, "hosted"
    return None, ""
