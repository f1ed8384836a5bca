"""All SQL. Its functions are synchronous, and take the `Session` of one transaction. Start at `db` and `tables`."""
