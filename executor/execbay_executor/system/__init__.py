"""What Linux tells of the container, and waiting on descriptors and tasks."""
