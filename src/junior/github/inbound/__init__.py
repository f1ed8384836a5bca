"""From a webhook to an input: `events`, then `intake`, then `admission` or `revisions`."""
