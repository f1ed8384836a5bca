"""Finds what people wrote in Slack while Junior could not receive events, and puts it in the inbox."""
