"""`models prune`: remove unused derived models."""

from collections.abc import Collection
from dataclasses import dataclass

from profman.features.model_users import ModelUsers
from profman.finding_codes import FindingCode
from profman.findings import Report, build_note
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import urls
from profman.pipeline.context import Context, feature
from profman.store import comparisons, history, save

SCOPE_NOTICE = "Only the profiles of this Hermes root were searched for uses of these models."


@dataclass(frozen=True)
class Unused:
    """A derived model that no profile uses, and the URL of its server."""

    name: str
    base_url: str


@dataclass(kw_only=True)
class Pruned(Report):
    """The unused derived models, and whether they were removed."""

    models: list[Unused]
    removed: bool = False


@feature
def prune_models(
    context: Context, base_url: str | None = None, only: Collection[Unused] | None = None
) -> Pruned:
    """Remove the derived models that profman created and no profile under the root uses.

    Args:
        base_url: The URL of the server. By default, local servers are discovered.
        only: If given, remove only models in this collection, such as the result of a dry run.

    Returns:
        The models that were removed or, with `dry_run`, would be.

    Raises:
        ProfmanError: `usage` if `offline` is set; `server-unreachable` if no server responds;
            `root-locked` if another process holds the lock on the root.
    """
    root = context.root
    servers = context.servers
    recorded_models = (name for record in history.read_records(root) for name in record.models)
    created_models = sorted({*recorded_models, *comparisons.list_temporary_models(root)})
    server_urls = [urls.normalize_base_url(base_url)] if base_url else servers.discover_servers()
    servers_by_url = {url: servers.get_server(servers.build_route(url)) for url in server_urls}
    derived = [
        Unused(name, url)
        for url, server in servers_by_url.items()
        for name in created_models
        if server.can_recreate_model(name)
    ]
    if context.dry_run or not derived:
        users = ModelUsers(root)
        return _build_report(
            [model for model in derived if not users.list_profiles(model.name)], is_removed=False
        )
    with save.hold_root_lock(root):
        users = ModelUsers(root)
        unused = [
            model
            for model in derived
            if not users.list_profiles(model.name) and (only is None or model in only)
        ]
        for model in unused:
            servers_by_url[model.base_url].delete_model(model.name)
    return _build_report(unused, is_removed=bool(unused))


def _build_report(models: list[Unused], *, is_removed: bool) -> Pruned:
    report = Pruned(models=models, removed=is_removed)
    if models:
        command = build_fix(Operation.CHECK, fix=True)
        fix = Fix(
            t"If another root uses one of these models, run `{command}` there to recreate it."
        )
        report.findings.append(build_note(FindingCode.MODEL_DERIVED, SCOPE_NOTICE, fix))
    return report
