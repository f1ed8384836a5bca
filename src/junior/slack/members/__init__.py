"""Who is on the team or in a channel. Start at `membership`; `rechecks` and `sweep` decide when Slack is asked."""
