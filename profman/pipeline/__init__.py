"""The change pipeline: inspect the servers, plan the edits, validate them and save them."""
