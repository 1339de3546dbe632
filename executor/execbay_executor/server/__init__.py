"""Serves exec streams, and keeps the idle clock."""
