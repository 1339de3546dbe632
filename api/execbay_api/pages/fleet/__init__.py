"""The fleet console: an account's pages, for its members."""
