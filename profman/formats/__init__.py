"""Parsers and editors of text formats. Nothing in this package accesses the disk or network."""
