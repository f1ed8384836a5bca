"""Writes the system prompt, and the prompt parts of each input."""
