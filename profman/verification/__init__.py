"""Run the installed Hermes against mock servers, and compare its requests with the expected ones."""
