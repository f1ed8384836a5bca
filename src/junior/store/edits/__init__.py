"""Removes deleted words and forgotten memories from stored history."""
