"""Slack as a provider: what comes in, what goes out, and who is who.

A mention's way in is told in `inbound`, and ends in the Conversation's mailbox. A reply's way out:

1. `agent.loop` stores the reply as a Message, and calls the Run's Delivery, which `worker.delivery` chose.
2. `outbound.delivery` has `formatting` turn the Markdown into posts.
3. For each post, `store.slack.posts` notes the attempt, `client` calls Slack, and `posts` stores the answer's `ts`.

`cards` shows review items, `members` tracks who is on the team, and `tools` is what the model can do in Slack.
`junior.runtime` starts the background jobs.
"""
