"""Takes Conversations that have work, and runs their Turns. Start at `scheduling`, then `drain`."""
