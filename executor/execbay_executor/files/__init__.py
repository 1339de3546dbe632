"""The files under /workspace. Paths arrive as hex, since a name need not be text."""
