"""Who is on the team, in a channel or in a group. Start at `membership`; `rechecks` and `sweep` decide when to ask."""
