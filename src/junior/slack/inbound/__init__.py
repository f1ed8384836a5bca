"""From a Slack event to the mailbox. Start at `intake`."""
