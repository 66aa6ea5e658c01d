"""Copying of a profile's files into a clone."""

from tests.support import posix_only

pytestmark = posix_only


def test_clone_preserves_sparse_file(offline, home):
    with open(home.create_profile("p") / "disk.img", "wb") as image:
        image.write(b"start")
        image.truncate(50_000_000)
    offline.create("q", clone_from="p", clone_all=True)
    copy = home.get_directory("q") / "disk.img"
    assert copy.read_bytes() == (home.get_directory("p") / "disk.img").read_bytes()
    assert copy.stat().st_blocks < 1000
