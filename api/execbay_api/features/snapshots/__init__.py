"""Saving a workspace, and going back. The snapshot worker moves the bytes."""
