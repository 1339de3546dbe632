"""Servers in a workspace: the ports that are shown, who may visit them, and connections to them."""
