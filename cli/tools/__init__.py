"""A memory as tools for a language model, shared by MCP and chat."""
