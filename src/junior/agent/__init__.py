"""The one model loop, and what it needs: prompt, history, models and tools. Start at `loop`."""
