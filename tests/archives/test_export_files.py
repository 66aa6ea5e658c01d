"""Tests of `profman.archives.export_files`."""

import pytest

from tests.helpers.archives import read_archive
from tests.helpers.export_secrets import ENVELOPE
from tests.support import get_finding_text


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".docker/config.json", "{}"),
        (".kube/config", "x"),
        (".config/gh/hosts.yml", "x"),
        (".Azure/profile", "x"),
        ("state.json", ENVELOPE),
        ("state.json", '{"value": "abc", "encoding": "plain"}'),
        ("registry.json", '{"auths": {"r": {"auth": "bWU6cGFzc3dvcmQ="}}}'),
        ("honcho.json", '{"apiKey": "short-1"}'),
    ],
)
def test_export_omits_credential_store_in_skill(offline, home, path, content):
    home.create_profile("p", files={f"skills/s/{path}": content, "skills/s/.config/theme": "dark"})
    result = offline.export("p")
    assert list(read_archive(result.path)) == ["p/config.yaml", "p/skills/s/.config/theme"]
    assert f"skills/s/{path.partition('/')[0]}" in get_finding_text(result, "export-withheld")


def test_export_includes_code_and_reports_omitted_files(offline, home):
    exported = ("plugins/x/__init__.py", "hooks/h/handler.py", "scripts/s.sh")
    omitted = ("honcho.json", "workspace/a", "plugins/x/node_modules/m", "logs/a", "gateway.pid")
    home.create_profile("p", files=dict.fromkeys((*exported, *omitted, "cron/jobs.json"), "x"))
    result = offline.export_all()
    assert {f"p/{path}" for path in exported} < set(read_archive(result.path))
    assert get_finding_text(result, "export-withheld").strip() == (
        "Not exported: runtime files; cron jobs; credentials (honcho.json); "
        "other files (plugins/x/node_modules, workspace)."
    )
