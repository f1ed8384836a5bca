"""Junior: a team's AI agent."""
