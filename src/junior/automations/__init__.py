"""Work that no person's message starts: `tasks`, `watches`, `dispatches` and `children`.

An Event comes from `webhooks` or the API, and `events.admit` passes it to the Watches and Event tasks that match.
"""
