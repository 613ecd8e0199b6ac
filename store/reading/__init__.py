"""From files to records to beliefs. Writes nothing."""
