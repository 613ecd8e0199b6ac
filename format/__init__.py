"""What the bytes are and what they mean. Nothing here does I/O or reads a clock."""
