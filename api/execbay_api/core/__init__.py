"""Errors, fields and settings."""
