"""Compare a profile's `_config_version` with that of the installed Hermes."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_warning
from profman.fixes.fix import build_external_fix
from profman.hermes.route import MAIN
from profman.profile import Profile


def check_config_version(profile: Profile) -> Iterator[Finding]:
    rules = profile.rules
    version = profile.settings.config_version
    expected = rules.defaults.config_version
    if not version or version == expected or rules.is_assumed or profile.settings.standalone:
        return
    if version < expected:
        message = (
            f"_config_version is {version}, and Hermes {rules.version} uses {expected}. The config migration "
            "may rewrite turn limits and toolsets, so run it before tuning the profile."
        )
        fix = build_external_fix("hermes", "-p", profile.name, "config", "migrate")
        yield build_warning(FindingCode.CONFIG_OUTDATED, message, fix).with_location(
            profile.name, MAIN
        )
    else:
        message = (
            f"_config_version is {version}, so a newer Hermes wrote this profile. "
            f"Hermes {rules.version} uses {expected}, and may not read all of its settings."
        )
        yield build_warning(FindingCode.CONFIG_TOO_NEW, message, "Update Hermes.").with_location(
            profile.name, MAIN
        )
