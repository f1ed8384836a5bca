"""Runs the model's tool calls. Start at `execution`."""
