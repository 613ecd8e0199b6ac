"""Typed facts from a text, whoever proposes them."""
