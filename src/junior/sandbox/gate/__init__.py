"""The sandbox's only way out: a proxy on the host, which adds credentials and judges writes.

`proxy` speaks HTTP and TLS to the commands, and hands each request to `gate`. That finds its place among the `routes`,
and has `judge` decide on a write.
"""
