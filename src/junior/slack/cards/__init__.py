"""Review items in Slack: their cards and forms, and what people do with them."""
