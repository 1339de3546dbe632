"""Commands in the jail or on an SSH target, each with a stored result."""
