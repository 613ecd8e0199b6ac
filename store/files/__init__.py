"""Whole files in and out: publishing, merging, erasing, repairing and syncing. Knows no beliefs."""
