"""Commands: starting them, keeping their output, and ending what they leave behind."""
