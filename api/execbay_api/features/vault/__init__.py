"""Secrets: who may use which, and keeping their values out of what comes back."""
