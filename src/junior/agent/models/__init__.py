"""Connects to models, sends requests, and handles their failures. Start at `responses`."""
