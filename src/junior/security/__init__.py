"""Redacts and encrypts secrets, guards outgoing requests, and isolates parsers. Start at `secrets`."""
