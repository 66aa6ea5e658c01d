"""One module per feature, with its commands and their renderers."""
