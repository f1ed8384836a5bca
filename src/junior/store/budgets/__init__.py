"""Budgets. `ledger` counts what is spent against them, and `holds` pauses and resumes the Turns that they stop.

`report` lists them for people, and `raises` lifts one. `subjects` says who pays.
"""
