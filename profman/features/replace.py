"""`models replace`: change a model in every slot of every profile, as one step."""

from functools import partial

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath, urls
from profman.formats.text import format_suggestion
from profman.hermes import resolve
from profman.hermes.other_endpoints import classify_section
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Route, is_fallback_entry
from profman.pipeline import cron
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, Names, feature, to_name_list
from profman.pipeline.slot_setup import set_up_slot
from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.planning import routing
from profman.planning.draft import Draft
from profman.planning.model_settings import remove_model_settings
from profman.profile import Profile
from profman.request import Request


@feature
def replace_model(context: Context, old: str, new: str, profiles: Names = "*") -> Changed:
    """Replace a model in every slot of the selected profiles. Each slot keeps its server.

    Args:
        old: The model to replace. Models derived from it are replaced too.
        new: The replacement model.
        profiles: A profile name, a glob such as `"*"`, or a sequence of either.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if a name or glob matches no profile; `model-missing` if no
            selected profile uses `old`; the code of any config check or route probe that fails,
            such as `model-missing` or `server-unreachable`.
    """
    new_model = Request.from_options({"model": new}).model
    plan = partial(_plan_replacement, context, old.strip(), new_model, to_name_list(profiles))
    return commit_change(context, f"models replace {old} {new}", plan)


def _plan_replacement(
    context: Context, old: str, new: str, patterns: list[str], workspace: Workspace
) -> None:
    selected = [context.root.read_profile(name) for name in context.root.select_profiles(patterns)]
    users = [profile.name for profile in selected if _list_routes(profile, old)]
    if not users:
        used_models = {
            profile.state.derived_from.get(route.model, route.model)
            for profile in selected
            for route in profile.endpoints.values()
        }
        message = f"No profile uses {old}.{format_suggestion(old, used_models)}"
        raise create_error(FindingCode.MODEL_MISSING, message, build_fix(Operation.LIST))
    replacement = _ModelReplacement(context, workspace, old, new)
    # A delegate may be a copy of another profile's main route, so those change first.
    run_for_each_profile(users, replacement.replace_main_model)
    run_for_each_profile(users, replacement.replace_other_models)


class _ModelReplacement:
    """The replacement of the model `old` by `new` in the drafts of one change."""

    def __init__(self, context: Context, workspace: Workspace, old: str, new: str) -> None:
        self._context = context
        self._workspace = workspace
        self._old = old
        self._new = new

    def replace_main_model(self, name: str) -> None:
        draft = self._workspace.open_draft(name)
        self._replace_in_entries(draft)
        if _uses_model(draft.base, draft.base.routes[MAIN], self._old):
            self._replace_in_slot(draft, draft.base.routes[MAIN])

    def replace_other_models(self, name: str) -> None:
        draft = self._workspace.open_draft(name)
        for route in resolve.resolve_routes(draft.settings).values():
            if route.slot == MAIN or not _uses_model(draft.base, route, self._old):
                continue
            if route.slot == DELEGATE:
                self._replace_delegate(draft, route)
            else:
                self._replace_in_slot(draft, route)
        for route in _list_routes(draft.base, self._old):
            if route.slot.role != "other":
                self._remove_stale_settings(draft, route)
            elif classify_section(route) != "entry":
                self._replace_in_section(draft, route)
        draft.findings += cron.check_pinned_jobs(draft.base, self._old)

    def _replace_in_section(self, draft: Draft, route: Route) -> None:
        path = route.get_source("model").path
        provider_prefix = draft.settings.get_value(*path).text.removesuffix(route.model)
        draft.set_value(path, provider_prefix + self._choose_name(draft, route))

    def _replace_in_entries(self, draft: Draft) -> None:
        """Replace the default model of each provider entry whose server is probed for the new model."""
        routes = _list_routes(draft.base, self._old)
        slot_urls = [route.base_url for route in routes if route.slot.role != "other"]
        for route in routes:
            is_entry = route.slot.role == "other" and classify_section(route) == "entry"
            section = route.slot.section
            if not is_entry or section in MANAGED_ENTRIES.values() or is_fallback_entry(section):
                continue
            if any(urls.is_same_server(route.base_url, url) for url in slot_urls):
                draft.set_value(route.get_source("model").path, self._new)
            else:
                key = route.get_source("model").key
                message = f"{key} is still {self._old}, because no slot uses that entry's server."
                draft.add_note(FindingCode.INTENT_NOT_CARRIED, message, route.build_fix())

    def _replace_in_slot(self, draft: Draft, route: Route) -> None:
        routing.set_model(draft, route.slot, self._new, keeps_settings=True)
        request = Request()
        if route.slot == MAIN:
            request = Request(model=self._new, is_replacement=True)
        set_up_slot(self._context.optional_servers, draft, route.slot, request)

    def _replace_delegate(self, draft: Draft, route: Route) -> None:
        state = draft.state
        if state.delegate_to in self._workspace.drafts:
            source = self._workspace.read_profile(state.delegate_to)
            if _uses_model(source, source.routes[MAIN], self._new):
                set_up_slot(
                    self._context.optional_servers, draft, DELEGATE, Request(source_profile=source)
                )
                return
        state.delegate_to = ""
        state.delegate_digest = ""
        if "model" in state.delegate.flags:
            state.delegate.flags["model"] = self._new
        self._replace_in_slot(draft, route)

    def _remove_stale_settings(self, draft: Draft, route: Route) -> None:
        remove_model_settings(draft, route, route.model)
        was_configured = any(
            self._new in path for path, _ in keypath.list_leaves(draft.base.config)
        )
        if not was_configured:
            remove_model_settings(draft, route, self._new)

    def _choose_name(self, draft: Draft, route: Route) -> str:
        """Return the name that replaced the model of `route` in a slot on its server, if any."""
        current_routes = resolve.resolve_routes(draft.settings)
        for slot, previous in draft.base.routes.items():
            if previous.model == route.model and urls.is_same_server(
                previous.base_url, route.base_url
            ):
                return current_routes[slot].model
        return self._new


def _list_routes(profile: Profile, model: str) -> list[Route]:
    return [route for route in profile.endpoints.values() if _uses_model(profile, route, model)]


def _uses_model(profile: Profile, route: Route, model: str) -> bool:
    names = (route.model, profile.state.derived_from.get(route.model, route.model))
    base_names = [name.removesuffix(":latest") for name in names]
    return bool(route.model) and model.removesuffix(":latest") in base_names
