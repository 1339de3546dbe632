"""The `execbay` command."""
