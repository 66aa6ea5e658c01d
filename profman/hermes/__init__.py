"""A model of Hermes Agent: its config keys, routes, secrets and directory layout."""
