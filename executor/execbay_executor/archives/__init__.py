"""Writes what differs from the image, and the volume's folders, as an archive, and applies one."""
