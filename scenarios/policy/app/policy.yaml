# The policy of the tables beside this app. With one policy, they all share their processes.
groups:
  askers: [pat@example.com, terminal, the-admin@example.com] # whom `through` works for: a dispatch is an admin's
  finance: [fay@example.com, "slack:S0FINANCE"]
outsiders:
  channels: [C0042]
plugins:
  billing: {people: [askers]}
  payroll: {people: [finance]}
  shop: {channels: [C0007, C0042], writes: allow}
  archive: {writes: deny}
  bank: {approvers: [finance]}
tools:
  roster: {people: [askers]}
  ledger: {people: [finance]}
  till: {channels: [C0007, C0042]}
  tag: {verdict: allow}
  peek: {verdict: ask}
  wipe: {verdict: deny}
  pay: {approvers: [finance]}
  publish: {approvers: [askers, lee@example.com]}
channels:
  C0008: {instructions: Answer in <German>.}
budgets:
  person: {tokens-per-day: 100000}
  task: {tokens-per-day: 200000}
  people:
    sam@example.com: {tokens-per-day: unlimited}
  channels:
    C0099: {tokens-per-day: 1000}
