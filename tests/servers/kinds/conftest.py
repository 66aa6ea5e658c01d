"""A fixture that connects one kind of server to a fake, without detection."""

from contextlib import closing

import pytest

from profman.servers.client import ApiEndpoint, Client


@pytest.fixture
def connect_server(serve):
    """A function that starts `fake_server`, and returns a `kind` with its model list."""
    with closing(Client()) as client:

        def create_server(kind, fake_server):
            serve(make=lambda: fake_server)
            server = kind(client, ApiEndpoint(fake_server.url), None)
            server.refresh_models()
            return server

        yield create_server
