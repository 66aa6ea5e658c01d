"""Compute an edit from a profile and a request, without disk or network access."""
