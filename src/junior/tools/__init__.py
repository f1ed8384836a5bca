"""Junior's own tools, by family. Those of automations, review and Slack are in a `tools.py` in their own folders.

To add a tool, write a typed function whose docstring tells the model what it does, declare it with
`junior.agent.tool.builtin`, and return it from its family's `tools(...)`. That function takes what the family needs,
such as the database, and a tool that uses any of it is nested inside: `turn/clock.py` is the smallest example.
A new family also needs a line in `worker/toolbox.py`. An app's own tools use `junior.tool` instead.
"""
