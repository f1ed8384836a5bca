"""Finds what people wrote in Slack while Junior could not receive events, and puts it in the inbox.

`watermark` notices an outage, `gaps` works through it, `history` reads Slack, and `missed` rebuilds the events.
"""
