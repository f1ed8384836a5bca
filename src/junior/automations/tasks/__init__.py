"""Scheduled tasks and Event tasks: `tasks` makes and changes them, and `runs` starts them when they are due."""
