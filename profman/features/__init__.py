"""One module for each user-facing operation. The API and the CLI commands call these."""
