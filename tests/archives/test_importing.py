"""Tests of `profman.archives.importing`."""

import pytest

from profman import Profman
from tests.fake_gateway import FakeGateway
from tests.helpers.archives import create_archive, create_profile_archive
from tests.helpers.root_archives import SENDER_KEY, create_root_archive
from tests.support import Home, assert_rejected, get_finding_codes, get_finding_text


@pytest.fixture
def root_archive(pm, home, ollama):
    return create_root_archive(pm, home, ollama)


@pytest.fixture
def receiver_home(tmp_path):
    return Home(tmp_path / "elsewhere" / ".hermes")


def test_import_rejects_missing_model(pm, home, ollama):
    with assert_rejected("model-missing", home):
        pm.import_archive(
            create_archive(
                (
                    "p/config.yaml",
                    f"model: {{default: absent, provider: custom, base_url: {ollama.url}}}",
                )
            )
        )


def test_import_creates_derived_delegate_model_without_main_key(pm, home, ollama):
    home.create_local_profile("p", ollama.url, "plain", env="K=made-up-key\n", api_key="${K}")
    pm.set_delegate("p", model="thinker:30b", base_url=ollama.url, api_key="no-key-required")
    archive = pm.export("p").path
    del ollama.models["thinker:30b-ctx64k"]
    pm.import_archive(archive, "guest")
    assert "thinker:30b-ctx64k" in ollama.models


def test_import_and_fix_recreate_missing_derived_model(pm, home, liam, ollama):
    pm.apply_preset("reasoning", "liam", model="thinker:30b")
    archive = pm.export("liam").path
    for repair in (lambda: pm.import_archive(archive, "guest"), lambda: pm.check("liam", fix=True)):
        del ollama.models["thinker:30b-ctx64k"]
        assert repair().ok
        assert ollama.models["thinker:30b-ctx64k"].num_ctx == 65536


@pytest.mark.parametrize("has_code", [False, True])
def test_import_parks_profile_with_code_if_gateway_is_running(offline, home, has_code):
    home.create_profile("default", "timezone: UTC")
    files = {"plugins/a/x.py": ""} if has_code else {}
    with FakeGateway(home):
        offline.import_archive(create_profile_archive({}, files))
    assert (home.get_directory("p") / "gateway.parked").exists() == has_code


def test_import_restores_complete_root_and_undo_reverts_it(root_archive, pm, receiver_home, ollama):
    del ollama.models["thinker:30b-ctx64k"]
    other = Profman(receiver_home.path)
    result = other.import_archive(root_archive)
    assert other.profiles() == pm.profiles()
    assert (
        receiver_home.read_file("default", "skills/s/SKILL.md"),
        other.load("default").persona,
    ) == (
        "x",
        "I am the default.",
    )
    assert "PROFILE_" in get_finding_text(result, "variable-unset") and SENDER_KEY not in str(
        receiver_home.take_snapshot()
    )
    for name in ("nemo", "liam"):
        for variable in pm.load(name).dotenv:
            other.set_config(name, variable, SENDER_KEY)
    assert get_finding_codes(other.check("*", fix=True)) == []
    while other.profiles().profiles:
        other.undo()
    assert not (receiver_home.path / "skills/s/SKILL.md").exists()


def test_import_renames_default_if_existing_default_is_configured(root_archive, receiver_home):
    receiver_home.create_profile("default", "model: mine\n")
    (other := Profman(receiver_home.path)).import_archive(root_archive)
    assert receiver_home.read_file("default") == "model: mine\n"
    assert other.load("imported-default").persona == "I am the default."
    assert [row.name for row in other.profiles().profiles if row.active] == ["default"]
    with assert_rejected("profile-exists", receiver_home):
        other.import_archive(root_archive)


def test_import_into_unconfigured_default_keeps_its_dotenv(root_archive, receiver_home):
    receiver_home.create_profile("default", env="MINE=1\n")
    (other := Profman(receiver_home.path)).import_archive(root_archive)
    assert (other.load("default").dotenv, other.load("default").routes["main"].model) == (
        {"MINE": "1"},
        "plain",
    )


def test_import_reports_change_of_active_profile(root_archive, cli, receiver_home):
    assert (
        "active profile: default → liam"
        in cli("import", root_archive, "--home", receiver_home.path).out
    )


def test_import_reports_existing_alias_that_selects_other_root(
    offline, home, hermes_on_path, tmp_path
):
    home.create_profile("p", "timezone: UTC")
    archive, other_root = offline.export("p").path, Profman(tmp_path / "trial", offline=True)
    assert str(tmp_path / "trial") in get_finding_text(
        other_root.import_archive(archive), "alias-elsewhere"
    )
    assert not get_finding_text(offline.create("q"), "alias-elsewhere")
