"""A deterministic simulation: the real store code over simulated disks, buckets, clocks and processes."""
