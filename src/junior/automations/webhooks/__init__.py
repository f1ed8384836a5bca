"""Turns the webhooks of GitHub and Sentry into Events."""
