"""Export and import: all stored data as JSON Lines."""
