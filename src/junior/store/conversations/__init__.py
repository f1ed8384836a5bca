"""A Conversation and what it owns: mailbox, lease, Turns, Messages and Steps. Start at `mailbox`."""
