"""The tools that remember, search and forget."""
