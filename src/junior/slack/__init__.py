"""Slack input, identity, context, reply policy, progress, formatting and Delivery."""
