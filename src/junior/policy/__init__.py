"""The app's `policy.yaml`. `file` reads it, and `rules` looks things up in it. `store.access` decides by it."""
