"""The supervisor's part in the `shell` container: command records, `setup` and notes."""
