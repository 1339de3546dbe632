"""OAuth for MCP clients: who they are, what an owner has allowed them, and their tokens."""
