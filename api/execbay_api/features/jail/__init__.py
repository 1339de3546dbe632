"""The sandbox container, and the jails in it."""
