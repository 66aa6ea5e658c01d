"""Tests of `profman.pipeline.context`."""

from unittest.mock import Mock

from profman.pipeline.context import Context, Options, feature
from tests.support import assert_rejected


def test_offline_context_rejects_server_access(home):
    context = Context(Options(home.path, offline=True))
    assert context.optional_servers is None
    with assert_rejected("usage"):
        _ = context.servers


def test_feature_converts_os_error_and_closes_context(home, monkeypatch):
    close = Mock()
    monkeypatch.setattr(Context, "close", close)

    @feature
    def raise_os_error(context):
        raise PermissionError(13, "Permission denied", "config.yaml")

    with assert_rejected("disk-error"):
        raise_os_error(Options(home.path))
    close.assert_called_once()
