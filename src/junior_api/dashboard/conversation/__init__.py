"""A Conversation's page, with its form and its live updates."""
