"""The tool-calling loop that runs a prompt on a route, and the tools that it offers."""
