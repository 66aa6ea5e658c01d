"""Detection of credentials in exported text files."""

import pytest

from tests.helpers.archives import read_archive
from tests.support import get_finding_text


def test_export_keeps_source_code_without_secrets_unchanged(offline, home):
    files = {
        "skills/s/run.py": 'get(Key="reports/2024/q1", sort_key=name)\r\ntoken = make_token(v2)',
        "skills/s/SKILL.md": "ssh --key id_ed25519; postgresql://me:postgres@db; API_KEY=sk-your-key-123",
        "skills/s/design-tokens.json": '{"color": {"primary": "#1a2b3c"}, "token": "spacing"}',
        "skills/s/run.js": "const secret = base64UrlEncodeSha256V2;",
        "SOUL.md": "You know postgres well.",
    }
    home.create_profile("p", "timezone: UTC\n", "POSTGRES_PASSWORD=postgres\n", files)
    assert offline.export("p").findings == []
    archive_files = read_archive("p.tar.gz")
    assert {name: archive_files[f"p/{name}"].decode() for name in files} == files


@pytest.mark.parametrize(
    "line",
    [
        pytest.param("Call it with stored-4f9a1c77.", id="a key of this profile"),
        pytest.param("gh auth ghp_" + "aB3dE5" * 6, id="a vendor's prefix"),
        pytest.param('API_KEY = "9f8e7d6c5b4a39281706"', id="a random value with a name"),
        pytest.param('API_KEY: str = "9f8e7d6c5b4a39281706"', id="with a type"),
        pytest.param('os.getenv("API_KEY", "9f8e7d6c5b4a39281706")', id="as a default"),
        pytest.param("['api_key' => '9f8e7d6c5b4a39281706']", id="PHP"),
        pytest.param("<password>9f8e7d6c5b4a39281706</password>", id="XML"),
        pytest.param("psql postgres://me:Tr0ub4dor@db/app", id="a password in a URL"),
    ],
)
def test_export_omits_and_reports_file_with_secret(offline, home, line):
    home.create_profile(
        "p", "x: 1", "SEARCH_KEY=stored-4f9a1c77\n", {"skills/s/SKILL.md": f"Use it.\n{line}"}
    )
    assert "skills/s/SKILL.md, line 2" in get_finding_text(offline.export("p"), "export-withheld")
    assert list(read_archive("p.tar.gz")) == ["p/config.yaml"]
