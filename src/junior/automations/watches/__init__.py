"""Watches, which wake a Conversation when an Event matches."""
