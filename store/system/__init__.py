"""This machine: its clock, its folders, its cache, text files and HTTP. Knows nothing of a store."""
