"""The HTML export: one page, with its style, script and data inside it."""
