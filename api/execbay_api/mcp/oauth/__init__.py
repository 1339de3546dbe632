"""The OAuth routes that an MCP client calls by itself. The consent page is with the pages."""
