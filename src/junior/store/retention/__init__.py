"""Expires and erases content. `rules` says what happens to each table."""
