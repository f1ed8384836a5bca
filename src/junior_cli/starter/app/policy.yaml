# Who may use what, who approves it, and what may be spent. Every part is optional: take out the `# ` before the
# lines that you want, and restart Junior. A fault in this file stops Junior from starting, and names its line.
#
# To see what someone may do: junior check --person pat@example.com --channel C0007

## A person is named by address, by group, by Slack user group (slack:S0123), as `admins`, or as `terminal` for
## whoever runs `junior chat`. A channel is named by its id, which Slack shows in the channel's details.
# groups:
#   engineers: [pat@example.com, "slack:S0123"]
#   leads: [sam@example.com]

## Guests and people of other organisations may ask in these channels, and nowhere else.
# outsiders:
#   channels: [C0042]

## Every member may use a plugin that is not listed. With both `people` and `channels`, both must hold.
# plugins:
#   github:
#     people: [engineers, terminal]
#     approvers: [leads]   # one of them, and not the asker, approves each write
#   sentry:
#     channels: [C0007]
#     writes: deny         # or allow, or ask

## A tool takes `people`, `channels` and `approvers` too.
# tools:
#   webFetch: {verdict: ask}   # or allow, or deny

## What the model is told in one channel.
# channels:
#   C0007: {instructions: Answer in German.}

## A public repository on GitHub gets none of your memories, tools or other plugins, unless they are named here.
# repositories:
#   acme/shop: {plugins: [sentry], tools: [searchMemories], instructions: Point people to CONTRIBUTING.md.}

## Limits on model spend, in dollars-per-day, dollars-per-month, tokens-per-day and tokens-per-month.
## `person` and `task` show the defaults. `unlimited` lifts a limit.
# budgets:
#   total: {dollars-per-day: 200, dollars-per-month: 3000}
#   person: {dollars-per-day: 50, tokens-per-day: 50000000}
#   task: {dollars-per-day: 25, tokens-per-day: 25000000}
#   channel: {dollars-per-day: 100}
#   people:
#     leads: {dollars-per-day: 100}

## How long content is kept after a Conversation's last activity. These are the defaults.
# retention: {public-days: 90, private-days: 14}
