"""The tools that work in a Conversation's sandbox: `commands`, and those of `tools` for its files."""
