"""Stored tasks and Watches."""
