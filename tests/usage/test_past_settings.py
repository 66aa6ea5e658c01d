"""Tests of `profman.usage.past_settings`."""

from profman.store import history
from profman.store.root import Root
from profman.usage import past_settings


def test_revert_records_restores_only_files_of_that_profile(pm, offline, home, usage):
    home.create_local_profile("other", "http://127.0.0.1:1/v1", "m")
    original = pm.load("p").config
    offline.set_route(["p", "other"], temperature=0.1)
    offline.rename("p", "q")
    offline.set_route("q", max_tokens=999)
    root = Root.locate(home.path)
    profile = root.read_profile("q")
    records = past_settings.select_records(root, profile, history.read_records(root), 0)
    assert past_settings.revert_records(root, profile, records).config == original
    assert not past_settings.is_edited_by_hand(profile, records, 0)
