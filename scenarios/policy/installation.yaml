# The rules that bind a whole installation, and so need a policy apart from app/policy.yaml.
app:
  policy.yaml: |
    budgets:
      total: {tokens-per-month: 1000}
    retention: {public-days: 3, private-days: 30}
scenarios:
  - name: The installation's budget holds any work until it is raised
    covers: [budget, pause]
    through: all
    when:
      - send: {text: "What time is it?"}
      - raiseBudget: 2000
    model: [{calls: [{name: currentTime}], tokens: 1000}, say: "Noon."]
    then:
      turns: [{source: entry, status: completed}]
      requests: [{}, {parts: [{}, {tag: budget-freed}]}]
      notices: ["The budget for the whole installation is used up: 1,000 tokens a month (budgets.total...resets at..."]

  - name: A public Conversation goes after the policy's days, sooner than the default
    covers: [policy, retention]
    through: all
    given: {visibility: public}
    when: [send: {text: "What changed?"}, days: 4]
    model: [say: "Two commits."]
    then:
      conversation: {transcript: expired}
      messages: []

  - name: A private Conversation stays for the policy's days, longer than the default
    covers: [policy, retention]
    through: [terminal, api, slack, github]
    given: {visibility: private}
    when: [send: {text: "What changed?"}, days: 29]
    model: [say: "Two commits."]
    then:
      messages: [{text: "What changed?"}, {text: "Two commits."}]

  - name: A private Conversation goes after the policy's days
    covers: [policy, retention]
    given: {visibility: private}
    when: [web: {text: "What changed?"}, days: 31]
    model: [say: "Two commits."]
    then:
      conversation: {transcript: expired}
