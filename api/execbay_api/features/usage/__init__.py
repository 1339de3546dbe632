"""The hours that an account's workspaces have used."""
