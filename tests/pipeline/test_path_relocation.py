"""Tests of `profman.pipeline.path_relocation`."""

import json
import os

import pytest

from tests.support import get_finding_text, posix_only

PATH_FORMS = [
    "${HOME}/.hermes/profiles/NAME/workspace",
    "~/.hermes/profiles/NAME/skills/s/run.sh --quiet",
    "--db-path=ROOT/profiles/NAME/workspace/db.sqlite",
    "cd 'ROOT/profiles/NAME' && ls ROOT/profiles/old-notes",
]


def create_profile_with_absolute_paths(home):
    directory = home.get_directory("a")
    jobs = {"jobs": [{"id": "1", "workdir": f"{directory}/workspace"}]}
    files = {"cron/jobs.json": json.dumps(jobs), "skills/s/SKILL.md": "x", "workspace/1/2/3/x": ""}
    home.create_profile(
        "a", {"terminal": {"cwd": f"{directory}/workspace"}}, f"D={directory}/x\n", files
    )
    (directory / "workspace/1/2/3/absolute").symlink_to(directory / "skills/s")
    (directory / "skills/relative").symlink_to("../../a/skills/s")


def assert_paths_relocated(home, name):
    directory = home.get_directory(name)
    assert home.read_config(name)["terminal"]["cwd"] == f"{directory}/workspace"
    assert home.read_file(name, ".env") == f"D={directory}/x\n"
    (job,) = json.loads(home.read_file(name, "cron/jobs.json"))["jobs"]
    assert job["workdir"] == f"{directory}/workspace"
    for link in ("workspace/1/2/3/absolute", "skills/relative"):
        assert os.path.realpath(directory / link) == str(directory / "skills/s")


@posix_only
def test_restore_under_new_name_relocates_paths_and_undo_reverts_them(offline, home):
    create_profile_with_absolute_paths(home)
    offline.delete("a")
    offline.create("a")
    offline.restore("a", "a-old")
    assert_paths_relocated(home, "a-old")
    for _ in ("restore", "create", "delete"):
        offline.undo()
    assert_paths_relocated(home, "a")


@posix_only
def test_undo_of_rename_relocates_cron_jobs_modified_since(offline, home):
    create_profile_with_absolute_paths(home)
    offline.rename("a", "b")
    assert_paths_relocated(home, "b")
    path = home.get_directory("b") / "cron/jobs.json"
    path.write_text(path.read_text().replace('"id"', '"last_run": 5, "id"'))
    offline.undo()
    assert_paths_relocated(home, "a")
    assert "last_run" in home.read_file("a", "cron/jobs.json")


def test_restore_with_unparsable_config_warns(offline, home):
    home.create_profile("a", "x: [")
    offline.delete("a")
    assert "may still point into a" in get_finding_text(
        offline.restore("a", "b"), "file-unparsable"
    )


def test_rename_relocates_paths_in_all_profiles(offline, home):
    old, new = home.get_directory("a"), home.get_directory("c")
    home.create_profile(
        "a", {"terminal": {"cwd": str(old / "workspace")}}, f"NOTES='{old / 'notes'}'\n"
    )
    home.create_profile("b", {"skills": {"external_dirs": [str(old / "skills")]}})
    before = home.take_snapshot()
    offline.rename("a", "c")
    assert offline.load("c").get("terminal.cwd") == str(new / "workspace")
    assert offline.load("c").dotenv == {"NOTES": str(new / "notes")}
    assert offline.load("b").get("skills.external_dirs") == [str(new / "skills")]
    offline.undo()
    assert home.take_snapshot() == before


@posix_only
@pytest.mark.parametrize("path_form", PATH_FORMS)
@pytest.mark.parametrize("action", ["rename", "clone"])
def test_rename_and_clone_relocate_every_path_form(offline, home, path_form, action):
    def build_files(name):
        text = path_form.replace("ROOT", str(home.path)).replace("NAME", name)
        return {"hooks": {"on_start": [{"command": text}]}}, f'PLACE="{text}"\n'

    home.create_profile("old", *build_files("old"), {"skills/s/run.sh": ""})
    offline.rename("old", "new") if action == "rename" else offline.create("new", clone_from="old")
    assert (home.read_config("new"), home.read_file("new", ".env")) == build_files("new")


@posix_only
def test_rename_relocates_nested_symlink_and_cron_job(offline, home):
    jobs = json.dumps({"workdir": str(home.get_directory("a") / "workspace")})
    home.create_profile(
        "a", files={"lib/x.py": "x", "skills/c/s/SKILL.md": "", "cron/jobs.json": jobs}
    )
    (home.get_directory("a") / "skills/c/s/x.py").symlink_to(home.get_directory("a") / "lib/x.py")
    offline.rename("a", "c")
    assert home.read_file("c", "skills/c/s/x.py") == "x"
    assert home.read_file("c", "cron/jobs.json") == jobs.replace("/a/", "/c/")
