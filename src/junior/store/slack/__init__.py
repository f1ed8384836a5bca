"""The tables that only Slack needs."""
