"""Running commands, and continuing them by their handles."""
