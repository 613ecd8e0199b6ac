"""How people and agents reach a store: the commands, the MCP server and the librarian."""
