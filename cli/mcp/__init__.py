"""`pail mcp`. Only `server` and `wire` import the MCP SDK, so other commands can use the tools."""
