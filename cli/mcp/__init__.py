"""`pail mcp`: the tools, served over MCP. Only this folder imports the SDK."""
