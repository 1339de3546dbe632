"""What the supervisor and its callers agree on. Nothing here touches a socket or a file."""
