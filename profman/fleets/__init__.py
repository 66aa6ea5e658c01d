"""Fleet files: `apply`, `capture` and drift detection."""
