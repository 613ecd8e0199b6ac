"""Import and export: one module a format, and what they share."""
