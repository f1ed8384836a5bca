"""People and what they own: tokens, logins, grants and memories."""
