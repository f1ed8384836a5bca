"""From a stored Message to Slack. Start at `delivery`."""
