"""Config keys that are read from the installed manual."""

from tests.fake_checkout import write_files
from tests.support import get_finding_codes


def test_set_config_accepts_keys_of_installed_manual(offline, home, checkout):
    page = "Set `novel.colour`.\n```yaml\nnovel:\n  size: huge\n  # sizes: 2\n```\n"
    write_files(checkout, {"apps/docs/content/en/page.md": page})
    home.create_profile("p")
    for key, value in [("novel.colour", "red"), ("novel.sizes", "2"), ("novel.size", "huge")]:
        assert get_finding_codes(offline.set_config("p", key, value)) == []
    assert home.read_config("p") == {"novel": {"colour": "red", "sizes": 2, "size": "huge"}}
