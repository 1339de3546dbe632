"""Replacing a workspace's container, whatever state it is in."""
