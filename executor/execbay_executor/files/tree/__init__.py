"""The calls on the whole tree of files, which follow links and know no bounds but the container's."""
