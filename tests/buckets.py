"""Fixtures that run an S3 server on loopback."""
