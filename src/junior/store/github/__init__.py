"""What Junior keeps about GitHub: linked accounts, the issues that have Conversations, and webhooks that wait."""
