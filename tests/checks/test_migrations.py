"""`_config_version`, and settings that Hermes's migration removes."""

import pytest

from tests.support import CURRENT_HERMES_VERSION, LEGACY_HERMES_VERSION, get_finding_codes

URL, OTHER_URL = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


CONFIG_TEMPLATE = "model: {default: m, provider: custom, base_url: '%s'%%s}\n" % URL  # noqa: UP031
MINIMAL_CONFIG = CONFIG_TEMPLATE % ""


@pytest.mark.parametrize(
    ("version", "config_version", "expected"),
    [
        (CURRENT_HERMES_VERSION, 33, ["config-outdated"]),
        (CURRENT_HERMES_VERSION, 59, []),
        (CURRENT_HERMES_VERSION, 69, ["config-too-new"]),
        (LEGACY_HERMES_VERSION, 59, ["config-too-new"]),
        ("", 33, []),
    ],
)
def test_check_compares_config_version(offline, home, on_hermes, version, config_version, expected):
    on_hermes(version)
    home.create_profile("p", f"{MINIMAL_CONFIG}_config_version: {config_version}")
    assert get_finding_codes(offline.check("p")) == expected


@pytest.mark.usefixtures("later_hermes")
def test_create_writes_config_version_of_installed_hermes(offline, home):
    home.create_profile("default", "_config_version: 33")
    offline.create("p")
    assert home.read_config("p")["_config_version"] == 59


@pytest.mark.usefixtures("later_hermes")
def test_fix_restores_delegate_turns_after_migration(pm, home, liam):
    pm.set_config("liam", "_config_version", 33)
    pm.set_delegate("liam", model="roomy", max_turns=50)
    migrated = home.read_file("liam").replace("_config_version: 33", "_config_version: 59")
    home.create_profile("liam", migrated.replace("  max_iterations: 50\n", ""))
    assert get_finding_codes(pm.check("liam")) == ["tuning-lost"]
    pm.check("liam", fix=True)
    assert home.read_config("liam")["delegation"]["max_iterations"] == 50
