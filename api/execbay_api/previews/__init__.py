"""The door of previews: each port, on an origin of its own."""
