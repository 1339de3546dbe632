"""What a pass observes, and the actions that it can take."""
