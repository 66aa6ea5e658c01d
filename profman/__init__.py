"""Agent profiles that are checked against the live model server before they are saved."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from profman.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    """Import `name` from `profman.api` on first use, so that `__main__` starts without it."""
    if name[0].isupper() or name in ("split_reply", "__all__"):
        return getattr(import_module("profman.api"), name)
    raise AttributeError(f"module 'profman' has no attribute {name!r}")
