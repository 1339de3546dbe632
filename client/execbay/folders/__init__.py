"""The parts of copying a folder that need no network."""
