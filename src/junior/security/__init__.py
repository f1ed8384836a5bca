"""Keeps secrets secret, guards outgoing addresses, and isolates parsers."""
