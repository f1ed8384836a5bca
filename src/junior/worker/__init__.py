"""Takes Conversations that have work, and runs their Turns."""
