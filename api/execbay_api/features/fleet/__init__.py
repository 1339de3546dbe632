"""All of an account's workspaces at once, for its members."""
