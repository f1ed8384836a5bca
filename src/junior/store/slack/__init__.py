"""The tables that only Slack needs: the event `inbox`, `posts`, `accounts`, `channels`, and the catch-up's `gaps`."""
