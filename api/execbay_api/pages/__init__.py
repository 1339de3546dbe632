"""The pages that people use: rendered on the server, with one script and nothing from outside."""
