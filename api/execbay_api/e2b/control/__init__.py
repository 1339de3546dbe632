"""The routes that take an account's key: they make, find, change and end sandboxes."""
