"""Collect the drafts of one change, and combine them into a plan."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, create_error, filter_errors
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.hermes import layout
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import Slot
from profman.pipeline import cron
from profman.pipeline.differences import diff_profile_snapshots
from profman.pipeline.key_scopes import RootKeyScopes
from profman.pipeline.prompt_prefix import measure_prompt
from profman.planning.draft import Draft, ProfileEdit
from profman.profile import FILES, Profile
from profman.store import files, managed, prompt_files
from profman.store.links import SharedFiles
from profman.store.plan import PROFILE_CHANGE_KEY, Change, MoveStep, Plan, Step, WriteStep
from profman.store.root import Root

DirectoryPopulator = Callable[[Path, Path], None]
"""Populates a new profile's directory. The arguments are its staging path and its final path."""


class Workspace:
    """The drafts and additional steps of one change. Nothing is written until its plan is saved."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.drafts: dict[str, Draft] = {}
        self.steps: list[Step] = []
        """Steps besides the drafts' own files. They run after those."""
        self.changes: list[Change] = []
        self.profiles: list[str] = []
        self.findings: list[Finding] = []
        self.populators: dict[str, DirectoryPopulator] = {}
        self.copied_parts: dict[str, list[str]] = {}
        """The top-level names that each clone copies from its source's directory."""
        self.unconfigured_slots: dict[str, list[Slot]] = {}
        """The slots of each imported profile that cannot be probed until a variable is set."""
        self.moved_names: list[str] = []
        """The new names of the profiles that a step renames or restores. They have no draft."""
        self.is_fleet = False
        self._stored: dict[str, Mapping[str, bytes | None]] = {}
        self._shared = SharedFiles(root)

    def has_profile(self, name: str) -> bool:
        return name in self.drafts or self.root.has_profile(name)

    def open_draft(self, raw_name: str) -> Draft:
        """Return the draft of the existing profile `raw_name`, creating the draft on first use."""
        name = raw_name.strip().lower()
        if name not in self.drafts and name == layout.DEFAULT and not self.root.path.exists():
            self.register_draft(Draft(self.root.create_unsaved_profile(name, dict.fromkeys(FILES))))
        if name not in self.drafts:
            with attribute_errors_to_profile(name if self.root.has_profile(name) else ""):
                self.register_draft(Draft(self.root.read_profile(name)))
        return self.drafts[name]

    def register_draft(self, draft: Draft, on_disk: Profile | None = None) -> None:
        """Register `draft`. Pass the stored profile as `on_disk` if it differs from `draft.base`."""
        self._stored[draft.name] = (on_disk or draft.base).contents
        draft.dotenv_readers = self._shared.list_other_profiles(draft.name, layout.DOTENV)
        draft.credential_scopes.root_hosts = RootKeyScopes(self.root, draft.base)
        self._load_shared_files(draft)
        self.drafts[draft.name] = draft

    def _propagate_shared_edits(self) -> None:
        """Add a draft for each profile that reads an edited linked file, so that it is checked."""
        for name, draft in list(self.drafts.items()):
            if draft.is_new:
                continue
            contents = draft.build_profile().contents
            for file in FILES:
                if contents[file] == self._stored[name][file]:
                    continue
                for other in self._shared.list_other_profiles(name, file):
                    if other not in self.drafts:
                        message = f"This profile also changes, since it shares {file} with {name}."
                        self.open_draft(other).add_note(FindingCode.FILE_SHARED, message)
        for draft in self.drafts.values():
            self._load_shared_files(draft)

    def _load_shared_files(self, draft: Draft) -> None:
        """Copy the latest content of each linked file into `draft`.

        Each draft of a linked file starts from the previous one, so the last has every edit.
        """
        if draft.is_new:
            return
        for file in FILES:
            readers = self._shared.list_other_profiles(draft.name, file)
            if not readers:
                continue
            editors = [
                other for name, other in self.drafts.items() if name in readers or other is draft
            ]
            if editors:
                draft.replace_files({file: editors[-1].build_profile().contents[file]})

    def sync_shared_files(self, source: Draft) -> None:
        """Copy each linked file of `source` to the other drafts that read it."""
        if source.is_new:
            return
        for file in FILES:
            for name in self._shared.list_other_profiles(source.name, file):
                if name in self.drafts:
                    self.drafts[name].replace_files({file: source.build_profile().contents[file]})

    def read_profile(self, raw_name: str) -> Profile:
        """Return the profile `raw_name` with the pending edits of this workspace applied."""
        draft = self.drafts.get(raw_name.strip().lower())
        return draft.build_profile() if draft else self.root.read_profile(raw_name)

    def measure_prompt_assets(self, profile: Profile) -> PromptAssets:
        """Return the prompt assets that the edited `profile` will have once it is saved."""
        draft = self.drafts[profile.name]
        if not draft.is_new:
            return measure_prompt(profile)
        parts = self.copied_parts.get(profile.name, ())
        return prompt_files.measure_prompt_assets(draft.base.path, parts)

    def require_unused_name(self, raw_name: str) -> str:
        """Return `raw_name` normalized. Raise `ProfmanError` if it is invalid or in use."""
        name = layout.normalize_profile_name(raw_name)
        if self.has_profile(name) or os.path.lexists(self.root.get_profile_directory(name)):
            message = f"The profile {name} already exists."
            command = build_fix(Operation.SHOW, profile=name)
            fix = Fix(t"Choose another name, or show the existing profile: {command}")
            raise create_error(FindingCode.PROFILE_EXISTS, message, fix)
        return name

    def add_profile(self, raw_name: str, base: Profile) -> Draft:
        """Return the draft of a new profile `raw_name` that starts as a copy of `base`."""
        name = self.require_unused_name(raw_name)
        draft = self.drafts[name] = Draft(base, name, self.root.get_profile_directory(name))
        draft.credential_scopes.root_hosts = RootKeyScopes(self.root, base)
        if source := self.drafts.get(base.name):
            # If a probe amends an effort that the source planned, the clone's copy must follow.
            draft.effort_steps = list(source.effort_steps)
            draft.raw_paths = set(source.raw_paths)
        return draft

    def build_plan(self, summary: str) -> tuple[dict[str, ProfileEdit], Plan, list[Finding]]:
        """Return each profile's edit, the plan that saves them all, and the plan's findings.

        Call it again after amending a draft.
        """
        self._propagate_shared_edits()
        edits = {}
        plan = Plan(summary)
        findings = list(self.findings)
        for name, draft in self.drafts.items():
            with attribute_errors_to_profile(name):
                edit = draft.build_edit()
            edits[name] = edit
            steps = list(self._plan_file_steps(edit))
            plan.steps += steps
            plan.actions += edit.actions
            if any(step.has_effect for step in steps):
                plan.profiles.append(name)
                if edit.is_new:
                    plan.changes.append(Change(name, PROFILE_CHANGE_KEY, None, str(draft.path)))
                plan.changes += diff_profile_snapshots(edit.before, edit.after)
            cron_updates = dict(cron.plan_job_updates(edit))
            plan.steps += cron_updates
            plan.changes += cron_updates.values()
            findings += cron.check_stopped_jobs(edit.before, edit.after, cron_updates)
        plan.steps += self.steps
        plan.changes += self.changes
        plan.profiles = list(dict.fromkeys([*self.profiles, *plan.profiles]))
        unique_actions = {(action.base.check_url, action.name): action for action in plan.actions}
        plan.actions = list(unique_actions.values())
        findings += self._check_managed_settings(edits.values())
        return edits, plan, findings

    def _check_managed_settings(self, edits: Iterable[ProfileEdit]) -> list[Finding]:
        """Raise if Hermes would ignore any of `edits`. Forcing such a save could not help."""
        findings = []
        for edit in edits:
            findings += managed.check_edit(self.root, edit.before, edit.after, is_new=edit.is_new)
        if errors := filter_errors(findings):
            raise ProfmanError(*errors)
        return findings

    def _plan_file_steps(self, edit: ProfileEdit) -> Iterator[Step]:
        after = edit.after
        if edit.is_new:
            build = partial(_build_profile_directory, after, self.populators.get(after.name))
            yield MoveStep(self.root.staging_directory / after.name, after.path, build)
            return
        for file in FILES:
            path = after.path / file
            old_content = self._stored[after.name][file]
            old_mode = edit.before.modes.get(file)
            new_mode = after.modes.get(file)
            if old_mode == new_mode:
                yield WriteStep(path, old_content, after.contents[file])
            else:
                yield WriteStep(path, old_content, after.contents[file], old_mode, new_mode)


@contextmanager
def attribute_errors_to_profile(profile: str) -> Iterator[None]:
    """Attach `profile` to the findings of a `ProfmanError` that the block raises."""
    try:
        yield
    except ProfmanError as failure:
        failure.findings = [finding.with_location(profile) for finding in failure.findings]
        raise


def run_for_each_profile(profiles: Iterable[str], action: Callable[[str], object]) -> None:
    """Call `action` with each name in `profiles`, then raise one `ProfmanError` for all failures."""
    failures = []
    for name in profiles:
        try:
            with attribute_errors_to_profile(name):
                action(name)
        except ProfmanError as failure:
            failures += failure.findings
    if failures:
        raise ProfmanError(*failures)


def _build_profile_directory(
    profile: Profile, populate: DirectoryPopulator | None, staged: Path
) -> None:
    staged.mkdir(mode=0o700)
    if populate:
        populate(staged, profile.path)
    if profile.state.runtime == "hermes":
        for directory_name in layout.PROFILE_DIRECTORIES:
            (staged / directory_name).mkdir(exist_ok=True)
    for file, data in profile.contents.items():
        if data is not None:
            files.write_bytes(staged / file, data)
