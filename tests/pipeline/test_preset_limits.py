"""Tests of `profman.pipeline.preset_limits`."""

from pathlib import Path

import pytest

from tests.fake_servers import create_vllm
from tests.helpers.route_requests import get_request
from tests.support import get_finding_codes

PRESETS = ["fast", "reasoning", "reasoning-deep", "reasoning-small"]


def create_profile_of_0_3(home, url, limit=4096):
    keys = ("model.max_tokens", "providers.profman.extra_body.max_tokens")
    state = 'format = 3\npreset = "reasoning"\n[main.written]\n'
    state += "".join(f'"{key}" = {limit}\n' for key in keys)
    body = {"temperature": 0.2, "max_tokens": limit}
    entry = {"base_url": url, "default_model": "roomy", "extra_body": body}
    extra = {"providers": {"profman": entry}}
    home.create_local_profile(
        "p", url, "roomy", None, {"profman.toml": state}, extra, max_tokens=limit
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_built_in_preset_leaves_max_tokens_to_hermes(pm, home, liam, preset, old_or_no_hermes):
    pm.apply_preset(preset, "liam", model="roomy")
    pm.create("nemo", clone_from="liam")
    pm.set_delegate("nemo", to="liam")
    assert "max_tokens" not in home.read_file("liam") + home.read_file("nemo")


def test_built_in_preset_sets_max_tokens_on_standalone_profile(pm, ollama):
    pm.create("p", preset="reasoning", model="roomy", runtime="standalone")
    assert get_request(pm, "p")["max_tokens"] == 4096


@pytest.mark.usefixtures("old_hermes")
def test_built_in_preset_replaces_rejected_default_of_0_19(pm, home, serve):
    home.create_local_profile("p", serve(make=lambda: create_vllm(65536)).url, "m")
    pm.apply_preset("reasoning", "p")
    assert pm.show("p").routes["main"].sources["max_tokens"] == "model.max_tokens"


@pytest.mark.parametrize("source", ["flag", "preset"])
def test_requested_max_tokens_is_unchanged_by_check_fix(pm, liam, source):
    if source == "flag":
        pm.apply_preset("reasoning", "liam", model="roomy", max_tokens=4096)
    else:
        Path("mine.toml").write_text('extends = "reasoning"\nmax_tokens = 4096')
        pm.apply_preset("mine.toml", "liam", model="roomy")
    pm.create("nemo", clone_from="liam")
    pm.set_delegate("nemo", to="liam")
    assert get_finding_codes(pm.check("*", fix=True)) == []
    assert get_request(pm)["max_tokens"] == 4096
    assert get_request(pm, "nemo", "delegate")["max_tokens"] == 4096


@pytest.mark.parametrize(("limit", "is_removed"), [(4096, True), (5000, False)])
def test_fix_removes_max_tokens_written_by_previous_preset(pm, home, ollama, limit, is_removed):
    create_profile_of_0_3(home, ollama.url, limit)
    assert get_finding_codes(pm.check("p")) == (["max-tokens-fixed"] if is_removed else [])
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert ("max_tokens" not in home.read_file("p")) == is_removed
    assert get_request(pm, "p")["temperature"] == 0.2


def test_fix_leaves_ignored_max_tokens_and_unset_context_length(pm, home, serve):
    home.create_local_profile(
        "p", serve(make=lambda: create_vllm(262144)).url, "m", max_tokens=393216, temperature=0.5
    )
    assert get_finding_codes(pm.check("p", fix=True)) == ["key-inert"]
    route = pm.show("p").routes["main"]
    assert (route.context, route.request.get("max_tokens")) == (None, None)
    assert route.request["temperature"] == 0.5


def test_delegate_and_capture_omit_preset_max_tokens(pm, home, ollama, liam):
    create_profile_of_0_3(home, ollama.url)
    pm.set_delegate("liam", to="p")
    assert "max_tokens" not in get_request(pm, slot="delegate")
    assert "max_tokens" not in pm.capture("p").text


def test_fix_refreshes_delegates_of_repaired_profile_in_one_run(pm, home, ollama, liam):
    create_profile_of_0_3(home, ollama.url)
    pm.set_delegate("liam", to="p")
    assert get_finding_codes(pm.check(["liam", "p"], fix=True)) == []


@pytest.mark.parametrize("is_requested", [False, True])
def test_import_distinguishes_preset_max_tokens_from_requested(pm, home, ollama, is_requested):
    create_profile_of_0_3(home, ollama.url)
    if is_requested:
        pm.set_route("p", max_tokens=4096)
    pm.export("p", "p.tar.gz")
    pm.import_archive("p.tar.gz", name="q")
    pm.check("q", fix=True)
    assert ("max_tokens" in get_request(pm, "q")) == is_requested


def test_switch_to_hermes_runtime_removes_preset_max_tokens(pm, home, ollama):
    pm.create("p", model="roomy", base_url=ollama.url, preset="reasoning", runtime="standalone")
    assert get_finding_codes(pm.set_route("p", runtime="hermes")) == []
    assert "max_tokens" not in home.read_file("p")
