"""Tombstones of deleted profiles."""


def test_create_accepts_name_with_tombstone(offline, home):
    home.create_profile(".deleted", files={"p": ""})
    offline.create("p")
    assert [row.name for row in offline.profiles().profiles] == ["p"]
