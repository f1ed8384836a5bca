"""Removes deleted words and forgotten memories from stored history. `quotes` finds the Steps that hold them."""
