"""Scheduled tasks, Event tasks, Watches, dispatches and child agents."""
