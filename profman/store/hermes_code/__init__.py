"""Locate Hermes's code and read it as text. Nothing in this package imports or runs Hermes."""
