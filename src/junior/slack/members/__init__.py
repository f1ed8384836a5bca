"""Who Slack's users are, and who is on the team or in a channel."""
