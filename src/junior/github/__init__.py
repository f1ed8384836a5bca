"""GitHub as a place to talk: a mention in an issue or a pull request starts a Turn, and its reply is a comment.

Start at `inbound/webhook.py`, which stores a webhook. `inbound/intake.py` takes it in, and `outbound/delivery.py` posts
the reply. The same webhooks also make Events, in `automations/webhooks/`, and the model's own calls use a plugin.
"""
