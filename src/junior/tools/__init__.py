"""Junior's own tools, by family. `worker/toolbox.py` lists them all, with those of automations, review and Slack.

To add one, write an async function that never blocks, and whose docstring tells the model what it does. Declare it with
`junior.agent.tool.builtin`, and return it from its family's `tools(...)`: `turn/clock.py` is the smallest example.
To write to the database, return a `Commit` and set `atomic=True`. Guardian judges each call, unless the tool is
`read_only` or sets `guarded`. Add it to `names.py` and to docs/reference/tools.md. An app's tools use `junior.tool`.
"""
