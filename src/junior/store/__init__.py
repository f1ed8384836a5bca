"""All SQL. Its functions are synchronous, and take the session of one transaction."""
