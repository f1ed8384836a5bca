"""Removes deleted words and forgotten memories from stored history. `quotes` finds the Steps that hold them.

An edited input must be written again as a prompt part, so that is in `junior.agent.history.edits`.
"""
