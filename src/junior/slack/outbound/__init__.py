"""What Junior sends to Slack: replies (start at `delivery`), files, reactions, status lines and authorization links."""
