"""The sandbox: a shell with no network and no secrets, on a copy of a Conversation's workspace.

Start at `shells`, which picks `bubblewrap` or the `emulator` and runs it through `processes`.
"""
