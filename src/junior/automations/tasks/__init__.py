"""Scheduled tasks and Event tasks."""
