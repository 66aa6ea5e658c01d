"""Typed fixes: the commands that a finding suggests, and their command-line syntax."""
