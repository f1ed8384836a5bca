"""The tools about the Turn itself: the time, and a handoff to the advisor model."""
