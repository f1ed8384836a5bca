"""Review items in Slack. `layout` draws a card, `refresh` keeps it current, and `responses` acts on a click."""
