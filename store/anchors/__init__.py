"""Anchors, which tie a belief to the code that it names, and drift, which says how that code has moved on."""
