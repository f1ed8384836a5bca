"""Export and import: all stored data as JSON Lines. Start at `exports` and `imports`."""
