"""All network access: the HTTP client, the probes, and one module for each kind of server."""
