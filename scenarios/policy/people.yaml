# What disabling a person ends. Their input on the web must be answered with 401, or the scenario fails.
settings: {OFFICE_URL: $OUTSIDE_URL, OFFICE_TOKEN: fake-office-6d2a9c}
scenarios:
  - name: Disabling a person ends the work that is done for them, and its call can no longer be approved
    covers: [access, cancel, audit]
    through: [api, dashboard, slack, scheduled-task, event-task, watch, dispatch, child]
    given: {visibility: public}
    when:
      - send: {text: "Pay the invoice."}
      - disable: asker
      - review: {action: approve, actor: fay, fails: true}
    model: [calls: [{name: pay}]]
    then:
      runs: []
      turns: [{source: entry, status: cancelled}]
      audit:
        person.disabled: [{person: asker}]
        approval.withdrawn: [{person: asker, tool: pay}]

  - name: A disabled person starts no Turn, and others go on
    covers: [access]
    through: [api, dashboard, mcp, slack, github]
    given: {visibility: public}
    when:
      - send: {actor: sam, text: "Hello."}
      - disable: pat
      - send: {actor: pat, text: "Read the roster."}
      - send: {actor: sam, text: "Still there?"}
    model: [say: "Hello, Sam.", say: "Still here."]
    then:
      turns: [{actor: sam}, {actor: sam}]

  - name: In Slack, a disabled person is told why, and a disabled approver neither hears of a call nor approves it
    covers: [access, approval]
    given: {userGroups: {S0FINANCE: [kim]}}
    when:
      - slack: {actor: sam, text: "Hello."}
      - disable: fay
      - slack: {actor: fay, text: "Read the ledger."}
      - slack: {actor: sam, text: "Pay the invoice."}
      - review: {action: approve, actor: fay, fails: true}
    model: [say: "Hello, Sam.", calls: [{name: pay}]]
    then:
      runs: []
      directMessages: [{to: kim}]
      slackNotes: ["fay: An admin has disabled your access to Junior....", "fay: ...disabled..."]

  - name: A disabled person's Event task and Watch hear no more Events
    covers: [access, audit]
    through: [event-task, watch]
    when:
      - send: {actor: kim, text: "Tell us of new issues."}
      - disable: kim
      - event: {text: "Search is down"}
    model: [say: "There is a new issue."]
    then:
      slackPosts: [{text: "There is a new issue."}]
