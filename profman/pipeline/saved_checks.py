"""Run every check on profiles that are already saved."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from profman.checks import static
from profman.checks.local_only import check_delegation_targets
from profman.facts import Speed
from profman.findings import Finding, ProfmanError, Report, deduplicate_by_cause
from profman.fixes.commands import Operation
from profman.fixes.fix import API_KEY_FIX, build_fix
from profman.hermes import delegation
from profman.hermes.prefix import PromptPrefix
from profman.hermes.route import MAIN
from profman.pipeline import cron, live_checks, team_checks
from profman.pipeline.context import Context
from profman.pipeline.preset_limits import add_preset_limits
from profman.pipeline.prompt_prefix import measure_prompt
from profman.planning import routing
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.store import links, managed
from profman.store.files import create_broken_link_error
from profman.store.installation import find_hermes_command
from profman.store.plan import Change
from profman.store.root import Root

_UNCHECKED_DIRECTORIES = ("workspace", "home", "cache", "bin")


@dataclass(kw_only=True)
class Checked(Report):
    """The result of checking saved profiles. `ok` is false for an error or a `fail_on` finding."""

    profiles: list[str]
    verified: list[str] = field(default_factory=list)
    speed: list[Speed] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """The repairs that were made, or with `dry_run` would be."""
    offline: bool = False
    dry_run: bool = False
    fail_on: str = "error"

    @property
    def ok(self) -> bool:
        return not any(finding.level in ("error", self.fail_on) for finding in self.findings)


def check_saved_profiles(
    context: Context,
    names: list[str],
    check_url: str | None,
    prefixes: Mapping[str, PromptPrefix] = frozendict(),
) -> Checked:
    """Run the static and live checks on the profiles `names`.

    `check_url` overrides the URL at which each main model is probed. `prefixes` has the traced
    prompt prefixes, by profile name. Raises `ProfmanError` if a profile does not exist.
    """
    root = context.root
    findings: list[Finding] = []
    jobs: list[live_checks.ProbeJob] = []
    bot_tokens: dict[str, dict[str, str]] = {}
    hermes_installed = find_hermes_command()
    for name in names:
        if not root.has_profile(name):
            raise root.create_missing_profile_error(name)
        try:
            profile = _read_profile(root, name, check_url)
            findings += add_preset_limits(profile, static.check_profile(profile))
            bot_tokens[name] = static.get_bot_tokens(profile)
            if hermes_installed:
                findings += static.check_standalone_only(profile)
            findings += _check_delegate_link(root, profile)
            findings += cron.check_jobs(profile)
            findings += cron.check_hosted_jobs(profile)
            findings += check_delegation_targets(profile, root.read_profile)
            findings += managed.check_profile(root, profile)
            findings += _check_symlinks(root, profile, name)
            targets = delegation.list_target_profiles(profile.settings)
            team_findings, team_jobs = team_checks.check_targets(root, profile, targets, names)
            findings += team_findings
            if not context.offline:
                jobs += _list_probe_jobs(profile, prefixes.get(name)) + team_jobs
        except ProfmanError as failure:
            findings += [finding.with_location(name) for finding in failure.findings]
    findings, verified = live_checks.run_probe_jobs(context, jobs, findings)
    findings = _replace_api_key_fixes(findings, jobs)
    findings = deduplicate_by_cause([*findings, *_check_shared_tokens(root, bot_tokens)])
    order = {name: index for index, name in enumerate(names)}
    findings.sort(key=lambda finding: order.get(finding.profile, 0))
    return Checked(
        findings=findings,
        profiles=names,
        verified=verified,
        speed=live_checks.list_speeds(jobs),
        offline=context.offline,
    )


def _read_profile(root: Root, name: str, check_url: str | None) -> Profile:
    profile = root.read_profile(name)
    if not check_url:
        return profile
    draft = Draft(profile)
    routing.set_check_url(draft, MAIN, check_url)
    return draft.build_profile()


def _check_symlinks(root: Root, profile: Profile, name: str) -> list[Finding]:
    """Return a warning for each broken symbolic link outside `_UNCHECKED_DIRECTORIES`."""
    return [
        create_broken_link_error(link, os.readlink(link)).downgrade_to_warning().with_location(name)
        for link in links.list_profile_links(root, name)
        if not link.exists()
        and link.relative_to(profile.path).parts[0] not in _UNCHECKED_DIRECTORIES
    ]


def _list_probe_jobs(profile: Profile, prefix: PromptPrefix | None) -> list[live_checks.ProbeJob]:
    prompt_assets = measure_prompt(profile, prefix)
    jobs = [
        live_checks.ProbeJob(profile, route, prompt_assets=prompt_assets)
        for route in profile.routes.values()
    ]
    return jobs + live_checks.list_other_jobs(profile)


def _replace_api_key_fixes(
    findings: list[Finding], jobs: list[live_checks.ProbeJob]
) -> list[Finding]:
    """Return `findings` with each generic `API_KEY_FIX` replaced by the command for its slot."""
    profiles = {job.profile.name: job.profile for job in jobs if not job.parent_name}
    result = []
    for finding in findings:
        if finding.fix == API_KEY_FIX:
            fix = _build_api_key_fix(profiles[finding.profile], finding.slot)
            finding = replace(finding, fix=fix)
        result.append(finding)
    return result


def _build_api_key_fix(profile: Profile, slot: str) -> str:
    """Return the command that prompts for the API key of `slot` and stores it."""
    route = profile.routes[slot]
    if route.slot.role == "auxiliary":
        tasks = [
            other.slot.section[-1]
            for other in profile.routes.values()
            if other.endpoint_identity == route.endpoint_identity and other.slot.role == "auxiliary"
        ]
        return build_fix(Operation.AUX_SET, *tasks, profile=profile.name, ask_key=True)
    if route.slot.role == "alternative":
        return build_fix(Operation.CONFIG_SET, f"{slot}.api_key", profile=profile.name)
    if route.slot.role == "fallback":
        return route.build_fallback_fix(ask_key=True)
    return route.build_fix(ask_key=True)


def _check_delegate_link(root: Root, profile: Profile) -> list[Finding]:
    if not (name := profile.state.delegate_to):
        return []
    try:
        target = root.read_profile(name) if root.has_profile(name) else None
        return [
            finding.with_location(profile.name)
            for finding in static.check_delegate_link(profile, target)
        ]
    except ProfmanError:
        return []  # the target's own check reports why it cannot be read


def _check_shared_tokens(root: Root, checked: dict[str, dict[str, str]]) -> list[Finding]:
    """Return a finding for each bot token that a `checked` profile shares with another."""
    if not any(checked.values()):
        return []
    tokens_by_profile = {}
    for name in root.list_profile_names():
        try:
            known = checked.get(name)
            tokens_by_profile[name] = (
                static.get_bot_tokens(root.read_profile(name)) if known is None else known
            )
        except ProfmanError:
            continue
    findings = []
    for owners, finding in static.check_shared_tokens(tokens_by_profile.items()):
        checked_owners = [name for name in owners if name in checked]
        if checked_owners:
            findings.append(finding.with_location(checked_owners[-1]))
    return findings
