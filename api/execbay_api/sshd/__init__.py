"""The SSH server: direct SSH into the jail."""
