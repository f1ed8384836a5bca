"""Finds the caller of a request, and limits their rate."""
