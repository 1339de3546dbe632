"""Reaching a workspace's supervisors."""
