"""What is derived from segments for search: keyword indexes and vectors. Deleting them changes no answer."""
