"""The sandbox: a shell with no secrets, on a Conversation's workspace, whose only way out is a gate on the host.

Start at `sandbox.Sandbox`, which is what one Run has. It checks out one of the `workspaces`, starts one of the two
`shells` on it with an `environment`, and opens the `gate`.
"""
