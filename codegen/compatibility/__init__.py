"""Compares the contract with that of a commit. Start at `gate`; `shapes` holds the rules for a schema."""
