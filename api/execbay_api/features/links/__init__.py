"""Links with which anyone may download one file."""
