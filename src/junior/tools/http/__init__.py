"""`httpRequest`, which calls a plugin's API."""
