"""execbay in agent frameworks. Each needs the extra of its name."""
