"""The tools about the Turn itself: the time, ending with no reply, and a handoff to the advisor model."""
