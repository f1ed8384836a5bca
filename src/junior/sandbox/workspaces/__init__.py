"""A workspace on this machine's disk.

Start at `checkout`, which gives a Run the workspace's `folders.Folder`, and stores its changes as one of the `layers`.
Only `disk` touches what a sandbox has written. `upkeep` evicts and purges.
"""
