"""Build the candidates of a comparison: a profile, its variants with other models, other profiles."""

import hashlib
import json
from typing import NamedTuple

from profman.agent.runner import build_client_fields, require_runnable_route
from profman.checks.local_only import check_local_only
from profman.facts import DerivedModelSpec, Model
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_warning, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes.route import MAIN, Route
from profman.pipeline.context import Context
from profman.pipeline.slot_setup import set_up_slot
from profman.pipeline.workspace import attribute_errors_to_profile
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.request import Request


class CandidateSpec(NamedTuple):
    """The profile, the model and the derived models that one candidate needs to run."""

    name: str
    profile: Profile
    """The profile as it would be after `switch_command`."""
    model: Model
    """The model, or the base of a derived model."""
    switch_command: str
    derived_models: tuple[DerivedModelSpec, ...]
    costs_money: bool
    server_version: str

    @property
    def route(self) -> Route:
        return self.profile.routes[MAIN]

    @property
    def key(self) -> str:
        return f"{self.profile.name} {self.name}"

    def get_conditions(self) -> dict[str, str]:
        """Return the conditions that could explain a different result in a later run."""
        serialized_settings = json.dumps(
            [build_client_fields(self.route), self.profile.persona], default=str
        )
        return {
            "model": self.model.name,
            "weights or template": self.model.digest,
            "server": self.server_version,
            "settings or persona": hashlib.sha256(serialized_settings.encode()).hexdigest()[:16],
        }

    def check_hermes_support(self) -> list[Finding]:
        """Return a warning if Hermes could not run this candidate, whatever its score."""
        route = self.route
        context_length = self.model.max_available_context_length
        if context_length and context_length < route.min_context_length:
            message = f"Hermes cannot run {self.name}: its context length is only {context_length:,} tokens."
            return [build_warning(FindingCode.WINDOW_TOO_SMALL, message)]
        if self.model.supports_tools is False and not route.standalone:
            return [
                build_warning(
                    FindingCode.TOOLS_REFUSED,
                    f"Hermes cannot run {self.name}: the model does not support tool calls.",
                )
            ]
        return []


def build_candidate_specs(
    context: Context, name: str, models: list[str], others: list[str]
) -> list[CandidateSpec]:
    """Return the specs of the profile `name`, of it with each of `models`, and of `others`.

    Every name is resolved here, so that a typo fails before any model runs.
    """
    profile = context.root.read_profile(name)
    specs = [_build_spec(context, profile.name, profile, "")]
    for model in dict.fromkeys(model.strip() for model in models):
        specs.append(_build_model_spec(context, profile, model))
    for other in map(context.root.read_profile, context.root.select_profiles(others)):
        if other.name != profile.name:
            switch_command = build_fix(Operation.USE, profile=other.name)
            specs.append(_build_spec(context, other.name, other, switch_command))
    if len({spec.name for spec in specs}) < len(specs):
        message = "A model and a profile have the same name, so their results would be ambiguous."
        raise create_error(
            FindingCode.USAGE, message, "Specify the model with its tag, such as NAME:latest."
        )
    return specs


def _build_model_spec(context: Context, profile: Profile, model: str) -> CandidateSpec:
    draft = Draft(profile)
    set_up_slot(context.servers, draft, MAIN, Request.from_options({"model": model}))
    changed_profile = draft.build_edit().after
    if changed_profile.state.local_only:
        findings = list(check_local_only(changed_profile))
        if findings:
            raise ProfmanError(*findings)
    switch_command = build_fix(Operation.ROUTE_SET, profile=profile.name, model=model)
    return _build_spec(context, model, changed_profile, switch_command, tuple(draft.actions))


def _build_spec(
    context: Context,
    name: str,
    profile: Profile,
    switch_command: str,
    derived_models: tuple[DerivedModelSpec, ...] = (),
) -> CandidateSpec:
    route = profile.routes[MAIN]
    with attribute_errors_to_profile("" if derived_models else profile.name):
        require_runnable_route(route)
        server = context.servers.get_server(route)
        model = context.servers.get_model(derived_models[0].base if derived_models else route)
    if model.non_chat_kind:
        message = f"{model.name} is not a chat model (type: {model.non_chat_kind})."
        raise create_error(FindingCode.MODEL_EMBEDDING, message, build_fix(Operation.MODELS))
    model = model._replace(name=profile.state.derived_from.get(model.name, model.name))
    costs_money = server.may_charge(route, model)
    version = ""
    if server.version_id:
        version = f"{server.traits.name} {server.version_id}"
    return CandidateSpec(name, profile, model, switch_command, derived_models, costs_money, version)
