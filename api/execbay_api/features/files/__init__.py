"""The files under /workspace."""
