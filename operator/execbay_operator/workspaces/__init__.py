"""The pass over a Workspace."""
