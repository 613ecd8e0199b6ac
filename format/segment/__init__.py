"""Segments: sorted, compressed and indexed files of many records."""
