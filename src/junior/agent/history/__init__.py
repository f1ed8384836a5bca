"""The Steps that a model reads, and their compaction, rollback and edits. Start at `history`."""
