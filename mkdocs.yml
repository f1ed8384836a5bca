site_name: Junior
theme:
  name: mkdocs
  color_mode: auto
  user_color_mode_toggle: true
  highlightjs: false  # or each page would load a script from another site
hooks: [docs/outside_links.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - index.md
      - start/try-it.md
      - start/run-for-a-team.md
      - start/build-on-the-api.md
      - start/evolve-the-contract.md
      - start/how-it-works.md
  - How-to guides:
      - Use it:
          - how-to/dashboard.md
          - how-to/terminal.md
          - how-to/mcp-server.md
          - how-to/automations.md
          - how-to/review.md
          - how-to/files.md
          - how-to/sandbox.md
          - how-to/code.md
          - how-to/memory.md
          - how-to/web-search.md
          - how-to/connections.md
          - how-to/retention.md
      - Extend it:
          - how-to/skills.md
          - how-to/tools.md
          - how-to/plugins.md
          - how-to/http.md
          - how-to/mcp.md
          - how-to/events.md
          - how-to/scenarios.md
          - how-to/clients.md
      - Operate it:
          - how-to/slack.md
          - how-to/github.md
          - how-to/models.md
          - how-to/login.md
          - how-to/monitoring.md
          - how-to/reports.md
          - how-to/export.md
          - how-to/upgrading.md
          - how-to/machines.md
      - Roll it out:
          - how-to/policy.md
          - how-to/approvers.md
          - how-to/budgets.md
          - how-to/people.md
          - how-to/audit.md
  - Reference:
      - Setting up:
          - reference/settings.md
          - reference/commands.md
          - reference/limits.md
          - reference/access.md
          - reference/policy.md
          - reference/security.md
      - The agent:
          - reference/turns.md
          - reference/progress.md
          - reference/models.md
          - reference/history.md
          - reference/tools.md
          - reference/sandbox.md
          - reference/workspaces.md
          - reference/gate.md
          - reference/web.md
          - reference/files.md
          - reference/voice.md
          - reference/memory.md
          - reference/search.md
          - reference/review.md
      - Integrations:
          - reference/slack.md
          - reference/slack-reading.md
          - reference/downtime.md
          - reference/github.md
          - reference/plugins.md
          - reference/mcp.md
          - reference/mcp-servers.md
          - reference/connections.md
          - reference/automations.md
          - reference/events.md
      - Interfaces:
          - reference/api.md
          - reference/clients.md
          - reference/mcp-endpoint.md
          - reference/dashboard.md
          - reference/reports.md
          - reference/python.md
          - reference/scenarios.md
      - The contract:
          - reference/terms.md
          - reference/fields.md
          - reference/routes.md
          - reference/compatibility.md
      - Data and operations:
          - reference/retention.md
          - reference/deletions.md
          - reference/export.md
          - reference/operations.md
          - reference/monitoring.md
      - Evidence and upkeep:
          - reference/benchmarks.md
          - reference/crashes.md
          - reference/maintaining.md
