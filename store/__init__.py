"""Whatever touches storage: backends, snapshots, compaction, sync, search and the Memory API."""
