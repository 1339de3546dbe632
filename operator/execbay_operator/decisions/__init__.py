"""What should change, and what the status says, as pure functions of what was observed."""
