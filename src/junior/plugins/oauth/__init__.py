"""Connects a person's account to a plugin by OAuth, and keeps the grant fresh."""
