"""The Steps that a model reads, and their compaction and rollback."""
