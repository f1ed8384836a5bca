"""From a webhook to an input: `events`, `webhook`, `intake`, then `admission` or `revisions`."""
