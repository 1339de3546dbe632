"""The passes over an Account, its usage and a WorkspaceTemplate."""
