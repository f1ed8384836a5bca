"""`bash` and the other tools that work in a Conversation's workspace."""
