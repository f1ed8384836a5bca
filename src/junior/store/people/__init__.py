"""People and what they own: tokens, logins, plugin connections and memories. Start at `people`."""
