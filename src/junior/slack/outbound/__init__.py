"""What Junior sends to Slack: replies (start at `delivery`), files, progress reactions and authorization links."""
