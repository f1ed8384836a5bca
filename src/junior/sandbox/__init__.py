"""The sandbox: a shell with no network and no secrets, on a copy of a Conversation's workspace."""
