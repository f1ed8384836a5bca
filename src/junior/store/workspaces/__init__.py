"""What is stored of a workspace: its `records`, the `snapshots` that they list, and the `entries` that stay in SQL."""
