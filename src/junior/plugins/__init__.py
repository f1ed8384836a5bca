"""Plugins and skills: their files, their credentials and their OAuth. Start at `catalogue`, which loads them."""
