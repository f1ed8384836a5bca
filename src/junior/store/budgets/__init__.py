"""Budgets. `ledger` counts what is spent against them, and `holds` pauses and resumes the Turns that they stop."""
