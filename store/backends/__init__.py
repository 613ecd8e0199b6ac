"""Where a store's files live: a directory or a bucket."""
