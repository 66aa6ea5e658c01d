"""`stats`: read what Hermes recorded of real turns, count it, and suggest fixes."""
