"""The API as MCP tools."""
