"""Reads and writes text: people's files, Markdown, prompt tags, and other services' JSON and HTTP bodies."""
