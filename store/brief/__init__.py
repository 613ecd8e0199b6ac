"""A summary of a memory for a prompt."""
