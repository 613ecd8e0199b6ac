"""Checks and mends of a whole store."""
