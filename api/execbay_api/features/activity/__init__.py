"""What runs in a workspace and what has run, whoever started it, for the people who watch over it."""
