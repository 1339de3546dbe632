"""What E2B's daemon serves inside a sandbox: processes and files."""
