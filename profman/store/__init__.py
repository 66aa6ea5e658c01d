"""Disk access: profiles, templates, the journalled save, history and the Hermes installation."""
