"""profman rejects exactly the writes that a managed Hermes would ignore."""

import pytest

from tests.support import assert_rejected, get_finding_codes, get_finding_text

pytestmark = pytest.mark.usefixtures("later_hermes")


@pytest.fixture(autouse=True)
def _create_profile(home):
    home.create_local_profile(
        "p", "http://localhost:1/v1", "m", "LEVEL=own\n", extra={"timezone": "CET"}
    )


@pytest.fixture
def write_pinned_file(tmp_path):
    def write_managed_file(file, text):
        (tmp_path / "managed").mkdir(exist_ok=True)
        (tmp_path / "managed" / file).write_text(text)

    return write_managed_file


def set_managed_value(home, monkeypatch, source, value):
    if source == "variable":
        monkeypatch.setenv("HERMES_MANAGED", value)
    else:
        (home.get_directory("p") / ".managed").write_text(value)


@pytest.mark.parametrize(
    ("source", "value"), [("variable", "nixos"), ("variable", "1"), ("marker", "")]
)
def test_managed_install_rejects_set_config_but_allows_set_persona(
    offline, home, monkeypatch, source, value
):
    set_managed_value(home, monkeypatch, source, value)
    for key in ("timezone", "LEVEL"):
        with assert_rejected("managed-install", home):
            offline.set_config("p", key, "UTC")
    assert offline.set_persona("p", "router").saved


@pytest.mark.parametrize("source", ["variable", "marker"])
@pytest.mark.parametrize("value", ["false", " OFF\n", "0", "no", "brew", "Homebrew"])
def test_opt_out_value_disables_managed_mode_only_on_1_0(
    offline, home, monkeypatch, on_hermes, source, value
):
    set_managed_value(home, monkeypatch, source, value)
    assert offline.set_config("p", "timezone", "UTC").saved
    on_hermes("0.19.0")
    with assert_rejected("managed-install", home):
        offline.undo()


def test_managed_marker_in_root_blocks_set_config_only_for_default_profile(offline, home):
    home.create_profile("default", files={".managed": ""})
    with assert_rejected("managed-install", home):
        offline.set_config("default", "timezone", "UTC")
    assert offline.set_config("p", "timezone", "UTC").saved


@pytest.mark.parametrize(
    ("file", "text", "key", "value"),
    [
        ("config.yaml", "timezone: UTC", "timezone", "EET"),
        ("config.yaml", "agent: {max_turns: 9}", "agent.max_turns", "5"),
        ("config.yaml", "model: pinned", "model.default", "other"),
        ("config.yaml", "model: {name: pinned}", "model.default", "other"),
        ("config.yaml", "plugins: {enabled: [a]}", "plugins.enabled", "a,b"),
        (".env", "LEVEL=hidden-value", "LEVEL", "new"),
    ],
)
def test_set_config_rejects_only_pinned_key(
    offline, home, write_pinned_file, tmp_path, file, text, key, value
):
    write_pinned_file(file, text)
    with assert_rejected("setting-pinned", home) as caught:
        offline.set_config("p", key, value)
    assert f"{key} is pinned by {tmp_path / 'managed' / file}" in str(caught.value)
    assert "hidden-value" not in str(caught.value)
    assert offline.set_config("p", "agent.api_max_retries", "2").saved
    assert offline.set_config("p", "OTHER", "2").saved


@pytest.mark.parametrize("text", ["agent:", "agent: {}", "agent: [", "- a list"])
def test_empty_or_invalid_managed_config_pins_no_key(offline, write_pinned_file, text):
    write_pinned_file("config.yaml", text)
    assert offline.set_config("p", "agent.max_turns", "5").saved


def test_pinned_key_accepts_equal_value_and_unset_config(offline, write_pinned_file):
    write_pinned_file("config.yaml", "timezone: UTC")
    assert get_finding_codes(offline.set_config("p", "timezone", "UTC")) == []
    assert "unsetting it has no effect" in get_finding_text(
        offline.unset_config("p", "timezone"), "setting-pinned"
    )


def test_create_and_undo_reject_change_to_pinned_key(offline, home, write_pinned_file):
    offline.set_config("p", "timezone", "UTC")
    write_pinned_file("config.yaml", "timezone: UTC\nmodel: pinned")
    with assert_rejected("setting-pinned", home):
        offline.undo()
    with assert_rejected("setting-pinned", home):
        offline.create("q", model="other")
    assert offline.create("q", clone_from="p").saved


def test_check_reports_values_overridden_by_pins(offline, write_pinned_file):
    write_pinned_file("config.yaml", "timezone: UTC\nmodel: m\nagent: {max_turns: 9}")
    write_pinned_file(".env", "LEVEL=pinned\nOTHER=1")
    assert [f.fix for f in offline.check("p").findings if f.code == "setting-pinned"] == [
        "profman config unset p LEVEL",
        "profman config unset p timezone",
    ]


@pytest.mark.parametrize("source", ["shell", "profile", "root", "managed"])
def test_remote_config_backend_rejects_config_writes_but_allows_dotenv_writes(
    offline, home, write_pinned_file, monkeypatch, source
):
    line = "HERMES_CONFIG_BACKEND=Remote\n"
    if source == "shell":
        monkeypatch.setenv("HERMES_CONFIG_BACKEND", "remote")
    elif source == "managed":
        write_pinned_file(".env", line)
    else:
        (home.get_directory("p" if source == "profile" else "default") / ".env").write_text(line)
    with assert_rejected("config-remote", home):
        offline.set_config("p", "timezone", "UTC")
    with assert_rejected("config-remote", home):
        offline.rename("p", "q")
    with assert_rejected("config-remote", home):
        offline.create("q", clone_from="p")
    assert offline.set_config("p", "OTHER", "2").saved
    assert "config-remote" in get_finding_codes(offline.check("p"), "warning")


@pytest.mark.parametrize(("version", "backend"), [("1.0.7", "file"), ("0.19.0", "remote")])
def test_file_config_backend_allows_config_writes(
    offline, monkeypatch, on_hermes, version, backend
):
    on_hermes(version)
    monkeypatch.setenv("HERMES_CONFIG_BACKEND", backend)
    assert offline.set_config("p", "timezone", "UTC").saved


def test_load_resolves_route_with_pinned_settings(offline, home, write_pinned_file):
    write_pinned_file("config.yaml", "model:\n  base_url: ${PINNED_URL}\n")
    write_pinned_file(".env", "PINNED_URL=http://localhost:2/v1\n")
    route = offline.load("p").routes["main"]
    assert (route.model, route.base_url) == ("m", "http://localhost:2/v1")
    offline.set_config("p", "timezone", "UTC")
    assert "PINNED_URL" not in str(offline.load("p").contents)
