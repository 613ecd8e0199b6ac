"""Search by keyword and by meaning. Indexes only propose records; the fold decides what is returned."""
