"""The review desk: what the agent asks people, and what they do about it."""
